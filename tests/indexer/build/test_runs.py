"""Long threads, which the models read in runs of posts."""

import random

import msgspec
import pytest

from tests.search.forums import FILLER, filler, imported, posts_of, thread, threads_of
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.build import builder, passes, runs
from threadseek.indexer.engines.embedded.engine import EmbeddedEngine
from threadseek.indexer.schema.documents import decode_document
from threadseek.pipeline import refresh_words
from threadseek.writing import remove_and_index

RUN, BEFORE, AFTER = 20, 6, 3
ADVICE = "You need to clean the rollers. Open the back of the printer and wipe them with alcohol."
LINK = "see https://forum.example/t/a-title/{} for more"


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    for module in (builder, passes):
        monkeypatch.setattr(module, "LONG_THREAD_POSTS", 2 * RUN)
    for name, value in (("RUN_POSTS", RUN), ("POSTS_BEFORE", BEFORE), ("POSTS_AFTER", AFTER)):
        monkeypatch.setattr(runs, name, value)
    monkeypatch.setattr(runs, "RUNS_AT_ONCE", 2)


@pytest.fixture
def settings(tmp_path):
    return Settings(data=str(tmp_path / "data"), workers=1)


@pytest.fixture
def modelled(monkeypatch):
    """The ids of the posts that the models have read."""
    ids, reconstruct = [], passes.reconstruct

    def counting(batch, *arguments):
        ids.extend(post.post_id for post in batch.posts)
        return reconstruct(batch, *arguments)

    monkeypatch.setattr(passes, "reconstruct", counting)
    return ids


def chatter(size, seed=0, **bodies):
    """A thread in which post N says `pN`, if that is given. With a seed, the others vary."""
    dice, words, said = random.Random(seed), FILLER.split(), ["My printer jams. How can I fix it?"]
    names = ["asker", *(f"member{dice.randrange(12)}" for _ in range(size - 1))]
    while len(said) < size:
        text, other = " ".join(dice.choices(words, k=12)), dice.randrange(len(said))
        forms = [
            text,
            f"I have the same problem with my {text}. Any ideas?",
            f"You should try to restart the {text}.",
            f"> {said[other].splitlines()[-1]}\n\n{text}",
            f"@{names[other]} {text}",
            f">>{other + 1} {text}",
        ]
        said.append(dice.choice(forms) if seed else "Which model of printer is it?")
    said = [bodies.get(f"p{number}", body) for number, body in enumerate(said, 1)]
    return thread("long", "Printer jams", *said, authors=names)


def stored(searcher, thread_id="long"):
    (document,) = searcher.snapshot().index.documents([stable_hash(thread_id)])
    return decode_document(document)


@pytest.mark.parametrize("size", [90, 390])
def test_a_reply_is_read_with_its_run_alone(settings, modelled, size):
    posts = chatter(size + 1)
    imported(settings, posts[:-1])
    modelled.clear()
    assert len(stored(imported(settings, posts[-1:])).posts) == size + 1
    assert len(modelled) == 1 + BEFORE + size % RUN + 1


def test_replies_and_edits_give_what_reading_all_runs_afresh_gives(engine_settings):
    posts = chatter(105, seed=1)
    edited = msgspec.structs.replace(posts[45], body="Quite another zeppelin. Does anyone know why?")
    generation = imported(engine_settings, filler(30) + posts[:97]).snapshot().index.manifest.generation
    for change in (posts[97:101], [edited], posts[101:]):
        searcher = imported(engine_settings, change)
    assert searcher.snapshot().index.manifest.generation == generation
    assert posts_of(searcher.search("zeppelin"))[0] == edited.post_id
    updated = stored(searcher)
    # A change to the root is a change to every run.
    imported(engine_settings, [msgspec.structs.replace(posts[0], url="https://forum.example/1")])
    assert stored(imported(engine_settings, posts[:1])) == updated

    by_id = {post.post_id: post for post in updated.posts}
    assert sorted(post.answer_rank for post in updated.posts[1:]) == list(range(1, len(posts)))
    for number, post in enumerate(updated.posts[1:], 2):
        assert int(post.parent_id.partition(".")[2]) < number
        assert by_id[post.question_id].question_id == post.question_id
        assert not post.answer_id or by_id[post.answer_id].question_id == post.post_id


def test_a_damaged_file_of_runs_is_made_anew(settings):
    posts = chatter(72)
    imported(settings, posts[:70])
    (saved,) = settings.data_folder.glob("*/*/runs/*")
    for damaged, post in zip(
        (b"\x81", saved.read_bytes()[:99] + saved.read_bytes()[99:][::-1]), posts[70:], strict=True
    ):
        saved.write_bytes(damaged)
        assert stored(imported(settings, [post])).posts[-1].post_id == post.post_id


def test_replies_reach_posts_far_before_their_run(settings):
    quoted = "The zeppelin needs a longer mooring rope than that."
    posts = chatter(
        100, p5=quoted, p85=f"> {quoted}\n\nIt does not.", p87=">>7 agreed", p91="@Zenobia thanks!"
    )
    posts[8].author_name, posts[88].parent_id, posts[89].cites = "Zenobia", "long.11", ("long.13",)
    parents = {post.post_id: post.parent_id for post in stored(imported(settings, posts)).posts}
    for reply, parent in {85: 5, 87: 7, 89: 11, 90: 13, 91: 9}.items():
        assert parents[f"long.{reply}"] == f"long.{parent}"


def test_a_late_confirmation_settles_the_thread_and_an_accepted_mark_overrules_it(settings):
    posts = chatter(
        100,
        p10=ADVICE,
        p90="Thanks, that worked! The printer no longer jams.",
    )
    posts[89].author_name, posts[89].parent_id = "asker", "long.10"
    document = stored(imported(settings, posts))
    assert (document.state, document.answer_id) == ("probably solved", "long.10")
    assert (document.posts[9].confirmed_by, document.posts[9].answer_rank) == ("long.90", 1)
    document = stored(imported(settings, [msgspec.structs.replace(posts[49], accepted=True)]))
    assert (document.state, document.answer_id, document.posts[49].answer_rank) == ("solved", "long.50", 1)


def test_removed_words_leave_the_saved_runs(settings):
    posts = chatter(100, p50=ADVICE, p51="Thanks, that worked for my zeppelin!")
    posts[50].author_name = "asker"
    assert "zeppelin" in stored(imported(settings, posts)).posts[49].answer_reason
    (saved,) = settings.data_folder.glob("*/*/runs/*")
    remove_and_index(settings, posts=["long.51"], threads=(), authors=())
    searcher = imported(settings, posts[:1])
    assert not saved.exists() and "zeppelin" not in repr(stored(searcher))
    assert not threads_of(searcher.search("zeppelin"))


def linking_forum(settings):
    target = thread("7", "A title", "A question", "An answer", url="https://forum.example/t/a-title/7")
    posts = chatter(71, p3=LINK.format(7))
    imported(settings, target + posts[:-1])
    return posts


def test_a_reply_leaves_alone_the_threads_that_its_thread_already_linked_to(settings, modelled):
    posts = linking_forum(settings)
    modelled.clear()
    imported(settings, posts[-1:])
    assert "long.71" in modelled and "7.1" not in modelled


def test_a_link_that_goes_leaves_its_target_even_if_the_update_is_interrupted(settings, monkeypatch):
    def links_in():
        threads = EmbeddedEngine(settings.data_folder / "index").open().everything()
        return threads.column("links_in")[threads.ids().index("7")]

    def interrupted(*_):
        raise KeyboardInterrupt

    posts = linking_forum(settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(EmbeddedEngine, "update", interrupted)
        imported(settings, [msgspec.structs.replace(posts[2], body="never mind")])
    assert links_in() == 1
    refresh_words(settings)
    assert links_in() == 0
