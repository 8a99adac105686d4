"""Other ways to write a word, and slips of the keyboard, on every engine."""

import msgspec
import pytest

from tests.search.forums import filler, imported, thread
from threadseek.forum.errors import QueryError


def several(name, count, title, body):
    return [post for number in range(count) for post in thread(f"{name}{number}", title, body)]


POSTS = [
    *filler(20),
    *thread("closed", "Pictures", "Attach a screenshot, please."),
    *thread("open", "Images", "Here is a screen shot of it."),
    *thread("apart", "Damage", "The screen cracked when the cork shot out."),
    *thread("apple", "Laptops", "It runs on macOS."),
    *thread("hub", "Hosting", "The code is on GitHub."),
    *thread("couple", "Thermocouple", "It reads low."),
    *thread("stat", "Heating", "The thermostat clicks twice."),
    *thread("british", "Privacy", "How do I anonymise the colours?"),
    *thread("arabic", "Missing page", "I get ٤٠٤ and then 🥕."),
    *thread("japanese", "質問", "プリンタで両面印刷できません。スプリングも見ました。"),
    *thread("door", "雑談", "扉が開けないのですが、助けませんか。"),
    *several("boot", 3, "Crash on startup", "There is a crash on startup."),
    *several("state", 30, "Status bar", "The status is shown."),
    *several("scan", 4, "Load DICOM", "I load the dicom files."),
    *several("site", 30, "Shop", "See the com address."),
    *several("mesh", 25, "Export STL", "I export an stl with the extension."),
    *thread("slip", "Help", "My extention broke."),
    *thread("union", "Sets", "Slice the union in two."),
]


@pytest.fixture(scope="module")
def searcher(module_engine_settings):
    return imported(module_engine_settings, POSTS)


def matches(results):
    found = sorted(hit.thread_id for hit in results.hits if not hit.looser)
    assert results.total == len(found)
    return found


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("screenshot", "closed open"),
        ("screenshots", "closed open"),
        ("screen shot", "apart closed open"),
        ('"screenshot"', "closed"),
        ("+screenshot", "closed"),
        ("screenshot author:asker", "closed open"),
        ("mac", "apple"),
        ("git", "hub"),
        ("anonymize color", "british"),
        ("404", "arabic"),
        ("🥕", "arabic"),
        ("thermo*", "couple stat"),
        ("thermo* clicks", "stat"),
        ("+thermo*", "couple stat"),
        ("title:thermo*", "couple"),
        ("twice -thermo*", ""),
        ("zzz*", ""),
    ],
)
def test_matches(searcher, query, expected):
    for sort in ("relevance", "newest"):
        assert matches(searcher.search(query, sort=sort)) == expected.split()


def test_a_variant_is_highlighted_and_not_called_missing(searcher):
    hits = {hit.thread_id: hit for hit in searcher.search("screenshot").hits}
    assert (marked(hits["open"]), hits["open"].missing) == (["screen shot"], [])
    assert ["thermo*"] in [hit.missing for hit in searcher.search("thermo* cork").hits]
    assert searcher.search("screen shot").hits[2].thread_id == "apart"


def test_japanese_is_marked_and_missed_by_whole_words(searcher):
    hits = {hit.thread_id: hit for hit in searcher.search("プリンタの扉が開けません").hits}
    assert (marked(hits["japanese"]), hits["japanese"].missing) == (["プリンタ"], ["扉", "開けません"])
    assert (marked(hits["door"]), hits["door"].missing) == (["扉", "開けない"], ["プリンタ"])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("crash on statup", "crash on startup"),
        ("statup bar", "status bar"),
        ("load dcom", "load dicom"),
        ("lod dicom is:question", "load dicom is:question"),
        ("Exprot slt", "Export stl"),
        ("export extention", "export extension"),
    ],
)
def test_a_plain_slip_is_corrected_by_the_other_words(searcher, typed, meant):
    results = searcher.search(typed)
    assert results.corrected == results.query == meant
    assert results.hits == searcher.search(meant).hits
    literal = searcher.search(typed, literal=True)
    assert (literal.corrected, literal.query, literal.did_you_mean) == (None, typed, meant)


@pytest.mark.parametrize(
    "typed",
    [
        'load "dcom"',
        "load +dcom",
        "load -dcom",
        "load DCOM",
        "load dcom2",
        "load_dcom",
        "load.dcom",
        "loadDcom",
        "load(dcom)",
        "x = load dcom",
        "slice the onion",
        "colour anonymise",
    ],
)
def test_quotations_codes_and_real_words_are_left_alone(searcher, typed):
    assert searcher.search(typed).corrected is None


def test_ask_corrects_too(searcher):
    assert searcher.ask("Why the crash on statup?").corrected == "Why the crash on startup?"
    assert searcher.ask("Why the crash on statup?", literal=True).corrected is None
    assert searcher.ask('Why "crash on statup"?').corrected is None
    with pytest.raises(QueryError, match="empty"):
        searcher.ask(" ")


@pytest.mark.parametrize("typed", ["aske", "askr", "@ASK"])
def test_a_near_name_is_offered(searcher, typed):
    assert searcher.search(f"export author:{typed}").did_you_mean == "export author:asker"


def test_new_words_are_known_before_the_next_rebuild(engine_settings):
    generation = imported(engine_settings, filler(30)).snapshot().index.manifest.generation
    searcher = imported(engine_settings, thread("new", "Xylophone tuning", "It is flat."))
    assert searcher.snapshot().index.manifest.generation == generation
    assert [found.thread_id for found in searcher.suggest("xylo")] == ["new"]
    assert matches(searcher.search("xylo*")) == matches(searcher.search("xylophoen")) == ["new"]


def test_a_german_word_is_found_in_its_compounds(engine_settings):
    bodies = ["Der Druckertreiber.", "Mein Laserdrucker.", "Ein Eindruck.", "Zwei Festplatten."]
    posts = [post for number, body in enumerate(bodies) for post in thread(str(number), "Frage", body)]
    searcher = imported(msgspec.structs.replace(engine_settings, language="german"), posts)
    assert matches(searcher.search("Drucker")) == ["0", "1"]
    assert matches(searcher.search("Platte")) == ["3"]
