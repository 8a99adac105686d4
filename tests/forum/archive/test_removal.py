import pytest

from tests.forum.archives import Workspace, files_holding, row
from threadseek.forum.archive.removal import remove
from threadseek.forum.errors import NotFoundError, ThreadseekError

SECRET = "My neighbour Quillfeather keeps a zyzzyva farm by the kiln\nand sells on Sundays.\nXanthippe"
QUOTED = "".join(f"> {line}\n" for line in SECRET.split("\n"))


def post(number, body, thread_id="t1", **fields):
    return row(number, thread_id, body, created_at=f"2024-03-01T10:{number:02}:00Z", **fields)


FORUM = [
    post(1, "Why does my kiln stop at six hundred degrees?", title="Kiln stops"),
    post(2, SECRET, author_id="u-ottoline", author_name="Ottoline Marsh"),
    post(3, f"Ottoline Marsh wrote:\n{QUOTED}\nThat is off the topic."),
    post(4, "> Why does my kiln stop at six hundred degrees?\nCheck the relay."),
    post(
        5,
        f"Agreed.\n\n-----Original Message-----\nFrom: Ottoline Marsh\nSent: Friday\n\n{SECRET}",
    ),
    post(6, f"Seen elsewhere:\n{QUOTED}Is it true?", "t2", title="Farms"),
    post(7, "> keeps a zyzzyva farm\nOdd.", "t3", title="Gossip", cites=["2"]),
]


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path)
    space.add(FORUM)
    return space


def traces(space, *words):
    words = words or ("quillfeather", "zyzzyva", "xanthippe", "ottoline")
    return {word: names for word in words if (names := files_holding(space.data, word))}


@pytest.mark.parametrize(
    "target", [{"posts": ["2"]}, {"authors": ["ottoline marsh"]}, {"authors": ["u-ottoline"]}]
)
def test_a_removed_post_leaves_no_word_in_the_files(space, target):
    space.add([FORUM[1] | {"body": SECRET + "\nEdited."}])
    for folder in (space.settings.models_folder, space.settings.reports_folder, space.data / "cache"):
        folder.mkdir()
        (folder / "learned").write_text("zyzzyva")
    with space.open() as idle_reader:
        assert idle_reader.erased_at == 0
        summary = remove(space.settings, **target)
        assert traces(space) == {}
        assert idle_reader.erased_at == idle_reader.revision == 3
    assert (summary.removed, summary.blanked) == (1, 4)
    assert "threadseek train" in str(summary)
    bodies = {post_id: each.body for post_id, each in space.posts.items()}
    assert bodies["3"] == "> […]\n\nThat is off the topic."
    assert bodies["4"] == FORUM[3]["body"]
    assert bodies["5"].startswith("Agreed.")
    assert bodies["6"].endswith("Is it true?")


def test_it_stays_out_of_later_imports_and_so_do_new_quotations(space):
    remove(space.settings, posts=["2"])
    summary = space.add(FORUM, complete=True)
    assert (summary.added, summary.changed, summary.left_out, space.revision) == (
        0,
        0,
        {"removed earlier": 1},
        2,
    )
    rewrapped = "> > My neighbour\n> > Quillfeather keeps a zyzzyva\n> > farm\n> Check the relay.\nI did."
    rewrapped = "> On 1 March, at 10:02, Ottoline\n> Marsh wrote:\n" + rewrapped
    space.add([post(8, rewrapped), post(9, "> sells on Sundays. Xanthippe\nWhere?", "t9", cites=["2"])])
    assert space.posts["8"].body == "> […]\n> Check the relay.\nI did."
    assert traces(space) == {}


def test_an_authors_future_posts_are_left_out_with_their_quotations(space):
    remove(space.settings, authors=["Ottoline Marsh"])
    later = [
        post(11, "> the axolotl has escaped again\nOh no."),
        post(10, "The axolotl has escaped again.", author_id="u-ottoline"),
    ]
    space.add(later)
    assert ("10" in space.posts, space.posts["11"].body) == (False, "> […]\nOh no.")
    assert space.add(later).changed == 0
    assert remove(space.settings, authors=["Ottoline Marsh"]).removed == 0


def test_a_removed_thread_takes_its_future_posts(space):
    assert remove(space.settings, threads=["t1"]).removed == 5
    space.add([*FORUM, post(8, "Any news?")])
    assert list(space.posts) == ["6", "7"]
    assert traces(space, "zyzzyva", "six hundred") == {}


def test_a_removed_title_leaves_the_replies_titles_and_addresses(tmp_path):
    space = Workspace(tmp_path)
    url = "https://forum.example/t/zyzzyva-trouble/5/2"
    space.add(
        [post(1, "Help", title="Zyzzyva trouble"), post(2, "Sure", title="Re: Zyzzyva trouble", url=url)]
    )
    remove(space.settings, posts=["1"])
    assert (space.posts["2"].url, traces(space)) == ("https://forum.example/t/-/5/2", {})


def test_a_line_that_others_also_wrote_stays_quoted_in_their_threads(tmp_path):
    space, error = Workspace(tmp_path), "Error 42: the thermocouple does not answer"
    space.add([post(1, error), post(2, error, "t2"), post(3, f"> {error}\nReplace it.", "t2")])
    assert remove(space.settings, posts=["1"]).blanked == 0


def test_one_wrong_id_removes_nothing(space):
    with pytest.raises(NotFoundError, match="no thread t99"):
        remove(space.settings, posts=["2"], threads=["t99"])
    space.add(FORUM)
    assert ("2" in space.posts, space.revision) == (True, 1)


def test_namesakes_are_not_removed_together(space):
    space.add([post(8, "I am another", author_id="u-other", author_name="Ottoline Marsh")])
    with pytest.raises(ThreadseekError, match="u-other, u-ottoline"):
        remove(space.settings, authors=["Ottoline Marsh"])
    space.add(FORUM[:2], site="clay")
    with pytest.raises(ThreadseekError, match="--site 'clay'"):
        remove(space.settings, authors=["u-ottoline"])
    remove(space.settings, authors=["u-ottoline"], posts=["1"], site="clay")
    assert {"1", "2", "clay:1", "clay:2"} & space.posts.keys() == {"1", "2"}


def test_a_post_that_the_source_already_deleted_can_be_forgotten(space):
    space.add([FORUM[0], *FORUM[2:]], complete=True)
    with pytest.raises(NotFoundError, match="--absent"):
        remove(space.settings, posts=["2"])
    remove(space.settings, posts=["2"], absent=True)
    assert space.add(FORUM).left_out == {"removed earlier": 1}
