import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.recon.forums import random_thread, thread_of, trees_of
from threadseek.forum.batch import analyse
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.post import Post
from threadseek.forum.text.mentions import BEGINNING, PART, SIGN_OFF, STRENGTH, WHOLE
from threadseek.forum.thread import NO_POST, Thread, group_threads
from threadseek.recon.features.analysis import MAX_CANDIDATES, WINDOW, ReplyEvidence
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import METHODS, reconstruct
from threadseek.recon.threadcrf.features import edge_features
from threadseek.recon.trees import CITED, INFERRED, STORED

OPENING = [
    ("Annika Berg", "My printer drops the last page of every job. What can I do?"),
    ("Boris Lund", "Turn off duplex mode and then restart the spooler service."),
    ("Carmen Diaz", "Which firmware do you have? Version 4.2 had a bug in the paper sensor."),
    ("Dmitri Volk", "A worn pickup roller did that to mine."),
]


def evidence_of(*turns):
    return ReplyEvidence.of(analyse([thread_of(*turns)]), load_reply_model().lexicon)


@pytest.mark.parametrize(
    ("body", "parent", "reason"),
    [
        ("> and then restart the spooler service\nHow do I do that?", 1, "quotes this post"),
        ("Thanks Boris, that did it.", 1, "names this post's author"),
        ("@Carmen I will look tonight.", 2, "names this post's author"),
        (
            "Firmware 4.2, yes. Is the paper sensor bug fixed?",
            2,
            "continues a back-and-forth between these two",
        ),
    ],
)
def test_the_evidence_decides_and_is_given_as_the_reason(body, parent, reason):
    trees = trees_of(thread_of(*OPENING, ("Annika Berg", body)))
    assert (trees.parents[4], trees.links[4], trees.reasons[4]) == (parent, INFERRED, reason)
    assert trees.confidences[4] > 0.5


def test_a_post_without_evidence_gets_less_confidence_than_a_quotation():
    vague, sure = (
        trees_of(thread_of(*OPENING, ("Esther", body))).confidences[4]
        for body in ("Hm.", "> A worn pickup roller did that to mine.\nHm.")
    )
    assert vague < 0.8 < sure


@pytest.mark.parametrize(("method", "parents"), [("first", [0, 0, 0, 0]), ("last", [0, 1, 2, 3])])
def test_the_simple_baselines(method, parents):
    assert trees_of(thread_of(*OPENING, ("Esther", "Hm.")), method=method).parents[1:].tolist() == parents


def test_similarity_picks_the_post_with_the_same_words():
    assert trees_of(thread_of(*OPENING, ("Esther", "duplex spooler")), method="similarity").parents[4] == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("body", "fields", "link"),
    [("", {"parent_id": "t-p1x"}, STORED), ("", {"cites": ("gone", "t-p1x")}, CITED), (">>2\n", {}, CITED)],
)
def test_recorded_and_cited_parents_are_kept_against_the_text(method, body, fields, link):
    reply = ("Annika Berg", body + "Thanks Dmitri, a worn pickup roller it was.", fields)
    trees = trees_of(thread_of(*OPENING, reply), method=method)
    assert (trees.parents[4], trees.links[4], trees.confidences[4]) == (1, link, 1)


def test_an_anchor_reads_the_number_in_the_ids_first():
    posts = [
        Post("t", f"bbs-{number}", body)
        for number, body in [(2, "a"), (119, "b"), (120, "c"), (130, "＞＞119 d")]
    ]
    assert trees_of(Thread.from_posts(posts)).parents[3] == 1
    posts[3].body = "Shift it, as in x>>119 or cout >> 119"
    assert trees_of(Thread.from_posts(posts)).links[3] == INFERRED


@pytest.mark.parametrize("method", ["paper", "default"])
def test_a_recorded_link_informs_its_neighbours(method):
    def chance_of_the_last_link(parent):
        turns = [*OPENING[:2], ("Carmen Diaz", "No.", {"parent_id": parent}), ("Boris Lund", "Why not?")]
        trees = trees_of(thread_of(*turns), method=method)
        return trees.confidences[3] if trees.parents[3] == 2 else 0

    assert chance_of_the_last_link("t-p1x") > chance_of_the_last_link("t-p0x")


@pytest.mark.parametrize(
    ("name", "theirs", "body", "strength"),
    [
        ("Boris Lund", "Try it.", "As Boris Lund says, try it.", WHOLE),
        ("Lund, Boris", "Try it.", "Hi Boris,\nno luck.", PART),
        ("night_owl7", "Try it.", "night_owl7: no luck", WHOLE),
        ("Zacharias", "Try it.", "Thanks Zach!", BEGINNING),
        ("blund", "Try it.\n\nBozzo", "Hi Bozzo, no luck.", SIGN_OFF),
        ("はなこ", "試して。", "はなこさん、だめでした。", WHOLE),
        ("Will", "Try it.", "I will try.", 0),
        ("Will", "Try it.", "Will: no luck.", WHOLE),
        ("Boris Lund", "Try it now, Boris Lund says.", "> Try it now, Boris Lund says.\nNo.", 0),
    ],
)
def test_names(name, theirs, body, strength):
    evidence = evidence_of(OPENING[0], (name, theirs), ("Annika Berg", body))
    assert evidence.mentions.at(np.array([2]), np.array([1]))[0, STRENGTH] == strength


def test_anonymous_authors_are_not_one_person():
    assert evidence_of((None, "a"), (None, "b"), ("Ann", "c"), ("Ann", "d")).turns.people.tolist() == [
        0,
        1,
        2,
        2,
    ]


def test_a_quotation_reaches_past_the_window():
    filler = [(f"Member{number}", f"Same here, number {number}.") for number in range(60)]
    reply = ("Esther", "> Turn off duplex mode and then restart the spooler service.\nThis one works.")
    assert trees_of(thread_of(*OPENING, *filler, reply)).parents[-1] == 1


def test_work_grows_linearly_with_the_thread():
    thread = random_thread(0, 5_000, record=False)
    evidence = ReplyEvidence.of(analyse([thread]), load_reply_model().lexicon)
    candidates = evidence.suggested()
    assert candidates.choices.max() <= MAX_CANDIDATES
    graph, _ = edge_features(evidence, candidates, WINDOW, np.ones((7, 1)))
    assert np.diff(graph.post_edges).max() <= MAX_CANDIDATES
    for method in ("default", "paper"):
        assert (trees_of(thread, method=method).parents < np.arange(5_000)).all()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_thread_gets_the_same_tree_in_any_batch(method):
    threads = [random_thread(seed, 1 + 3 * seed, record=False) for seed in range(8)]
    together, start = trees_of(*threads, method=method), 0
    for thread in threads:
        alone, posts = trees_of(thread, method=method), slice(start, start + len(thread.posts))
        assert together.parents[posts][1:].tolist() == (alone.parents[1:] + start).tolist()
        assert together.confidences[posts].tolist() == alone.confidences.tolist()
        assert together.reasons[posts] == alone.reasons
        start += len(thread.posts)


def test_scoring_in_parts_changes_nothing(monkeypatch):
    thread = random_thread(1, 60, record=False)
    whole = trees_of(thread)
    monkeypatch.setattr("threadseek.recon.ranker.shortlist.ROWS_AT_ONCE", 100)
    monkeypatch.setattr("threadseek.recon.ranker.edges.CELLS_AT_ONCE", 100)
    monkeypatch.setattr("threadseek.recon.ranker.shortlist.MOST_ROWS_KEPT", 0)
    monkeypatch.setattr("threadseek.recon.cpmi.relevance.POSTS_AT_ONCE", 7)
    assert trees_of(thread).confidences.tolist() == whole.confidences.tolist()


ROWS = st.fixed_dictionaries(
    {
        "thread_id": st.sampled_from("ab"),
        "body": st.sampled_from(
            ["", "?", ">>1", ">>0 #999", "ann: 印刷", "bob wrote:\n> one two three", "one two three"]
        )
        | st.text(max_size=8),
        "author_name": st.sampled_from([None, "ann", "bob", "?", "印"]),
        "created_at": st.sampled_from(
            [None, "2020-01-01", "2020-01-01", "1970-01-01T00:00:00", "2031-05-05"]
        ),
        "parent_id": st.sampled_from([None, None, None, "0", "1", "2", "5", "gone"]),
        "title": st.sampled_from([None, None, None, "A title"]),
    }
)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(ROWS, min_size=1, max_size=10), st.sampled_from(["default", *METHODS, "default"]))
def test_damaged_threads_still_give_trees(rows, method):
    batch = analyse(group_threads(Post(post_id=str(number), **row) for number, row in enumerate(rows)))
    trees = reconstruct(batch, load_reply_model(), method)
    roots = np.repeat(batch.thread_posts[:-1], np.diff(batch.thread_posts))
    for number, (parent, root, reason) in enumerate(zip(trees.parents, roots, trees.reasons, strict=True)):
        assert (parent == NO_POST and not reason) if number == root else (root <= parent < number and reason)
    assert ((trees.confidences > 0) & (trees.confidences <= 1)).all()


def test_an_unknown_method_lists_the_known():
    with pytest.raises(ThreadseekError, match="first, last"):
        trees_of(thread_of(*OPENING), method="best")


def test_a_model_that_0_1_trained_is_set_aside_with_the_remedy(tmp_path, caplog):
    np.savez(tmp_path / "replies.npz", **{"replies.format": np.array(1)})
    assert load_reply_model(tmp_path) is load_reply_model()
    assert "threadseek train replies" in caplog.text
