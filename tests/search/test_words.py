"""Words as forum users type them, on every engine."""

import msgspec
import pytest

from tests.search.forums import filler, imported, posts_of, thread, threads_of

SIGNATURE = "\n\nPat Quill\nChief beekeeper at the Zanzibar apiary"
FOOTER = "\n\n_______________________________________________\nTools mailing list\nhttps://lists.example/listinfo/tools"
PASTED = "Error in read.dcf(file = tmpf) : cannot open the connection [errno -13] -- see log: C:\\temp"
POSTS = [
    *filler(40),
    *thread("gateway", "Getting 502 on login", "It happens every morning."),
    *thread("jam", "Paper trouble", "Lately my printer jams on every page."),
    *thread("hamlet", "A line I cannot place", "Who said to be or not to be?"),
    *thread("c", "Pointers", "I am learning C this year."),
    *thread("cpp", "Templates", "I am learning C++ this year."),
    *thread("csharp", "Delegates", "I am learning C# this year."),
    *thread("old", "Upgrade notes", "We moved to 10.3.3 today.", "Good, 10.3.3 is fine.", "Yes."),
    *thread("new", "Upgrade notes", "We moved to 3.3.10 today."),
    *thread("dotted", "Loading data", "Call read.table on settings.ini, and mind snake_case and ERR-4711."),
    *thread("apart", "Furniture", "I read at the table, next to a case with a snake."),
    *thread("tokyo", "質問", "東京都で印刷できない。ﾌﾟﾘﾝﾀが動かない。"),
    *thread("kyoto", "雑談", "印を刷る話。"),
    *thread("accents", "Jobs", "Bring your résumé to the café. It doesn’t need to be long."),
    *thread("oom", "Crash", "The job ran out of memory at night."),
    *thread("reversed", "Stock", "The memory is out, and so is the disk of the shop."),
    *thread("radio", "Signal", "The Wi‑Fi drops."),
    *thread("dna", "Biology", "The DNA sample arrived."),
    *thread("spelling", "Thermocouple", "The thermocouple drifts.", "Replace the thermocouple."),
    *thread("stuffed", "Buy now", "flywheel " * 50),
    *thread("honest", "Vibration at speed", "The flywheel wobbles above idle. How do I balance a flywheel?"),
    *thread(
        "titled",
        "Calibrating the spindle encoder",
        "It reads wrong.",
        "Calibrating the spindle encoder takes a dial.",
    ),
    *thread(
        "quoted",
        "Glaze",
        "Hello all.",
        "Crawling comes from dusty bisque under thick glaze.",
        "helper wrote:\n> Crawling comes from dusty bisque under thick glaze.\n\nAgreed entirely.",
        authors=("asker", "helper", "echo"),
    ),
    *(
        post
        for number, topic in enumerate(["hinges", "varnish", "dowels", "clamps", "chisels"])
        for post in thread(f"signed{number}", topic, f"A word on {topic}.{SIGNATURE}", authors=["Pat Quill"])
    ),
    *thread("dashed", "Sanding", f"Use fine paper.\n-- \nLee, collector of harpsichords{FOOTER}"),
    *thread("bees", "Hives", "Any beekeeper here?"),
    *thread("console", "Odd output", "I ran this:\n> library(quantreg)\n> summary(fit)\nand it hung."),
    *thread("pasted", "Install fails", f"I get\n{PASTED}\nevery time."),
    *thread("linker", "Build fails", "/usr/bin/ld: cannot find -lgfortran"),
    *thread("function", "Missing", "It says: could not find function ggsave, oddly."),
]


@pytest.fixture(scope="module")
def searcher(module_engine_settings):
    return imported(module_engine_settings, POSTS)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("502", ["gateway"]),
        ("my printer", ["jam"]),
        ("C", ["c", "pasted"]),
        ("c++", ["cpp"]),
        ("C#", ["csharp"]),
        ("4711", ["dotted"]),
        ("印刷", ["tokyo"]),
        ("プリンタ", ["tokyo"]),
        ("cafe resume", ["accents"]),
        ("ＣＡＦＥ", ["accents"]),
        ('"doesn\'t need"', ["accents"]),
        ('"out of memory"', ["oom"]),
        ("“out of memory”", ["oom"]),
        ("wifi", ["radio"]),
        ("-4711", ["dotted"]),
        ("DNS", []),
        ("zanzibar", []),
        ("beekeeper", ["bees"]),
        ("harpsichords", []),
        ("listinfo", []),
        ("quantreg", ["console"]),
        ("!!! ???", []),
    ],
)
def test_finds_exactly(searcher, query, expected):
    assert sorted(threads_of(searcher.search(query))) == expected


@pytest.mark.parametrize(
    ("query", "first", "also"),
    [
        ("to be or not to be", "hamlet", None),
        ("who", "hamlet", None),
        ("3.3.10", "new", "old"),
        ("read.table", "dotted", "apart"),
        ("snake_case", "dotted", "apart"),
        ("settings.ini", "dotted", None),
        ("err-4711", "dotted", None),
        ("flywheel", "honest", "stuffed"),
        ("flywheel " * 99, "honest", "stuffed"),
        (PASTED, "pasted", None),
        ("/usr/bin/ld: cannot find -lgfortran", "linker", None),
        ("cannot find -lgfortran", "linker", None),
        ('Error: could not find function "ggsave2"', "function", None),
    ],
)
def test_ranks_first(searcher, query, first, also):
    found = threads_of(searcher.search(query))
    assert found[0] == first
    assert also is None or also in found


def test_parts_of_a_name_find_it(searcher):
    assert all("dotted" in threads_of(searcher.search(part)) for part in ("table", "snake", "ini"))


def test_one_character_finds_the_words_it_is_in(searcher):
    assert sorted(threads_of(searcher.search("刷"))) == ["kyoto", "tokyo"]


def test_a_misspelt_word_is_respelt_from_the_forum(searcher):
    assert (
        searcher.search('"thermocuople drifts" is:question').did_you_mean
        == '"thermocouple drifts" is:question'
    )
    assert searcher.search("thermocouple").did_you_mean is None
    assert searcher.search("DNS").did_you_mean is None


@pytest.mark.parametrize("posts", [False, True])
def test_a_title_opens_its_first_post(searcher, posts):
    assert posts_of(searcher.search("Calibrating the spindle encoder", posts=posts))[0] == "titled.1"


def test_the_writer_ranks_above_the_quoter_whose_snippet_has_only_its_own_words(searcher):
    assert posts_of(searcher.search("dusty bisque")) == ["quoted.2"]
    hits = searcher.search("dusty bisque", posts=True).hits
    assert hits[0].post_id == "quoted.2"
    assert [
        hit.snippet for hit in searcher.search("agreed bisque", posts=True).hits if hit.author == "echo"
    ] == ["Agreed entirely."]
    assert posts_of(searcher.search('"dusty bisque"', posts=True)) == ["quoted.2"]


def test_the_stemming_language_is_a_setting(engine_settings):
    posts = thread("houses", "Verkauf", "Die alten Häuser stehen leer.")
    assert not imported(engine_settings, posts).search("Haus").hits
    german = msgspec.structs.replace(engine_settings, language="german")
    assert threads_of(imported(german, posts).search("Haus")) == ["houses"]
