import math
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.qa.forums import judge, thread
from threadseek.forum.batch import analyse, author_hash
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.structure import Turns
from threadseek.forum.text.tokens import tokenizer
from threadseek.forum.thread import NO_POST, Thread
from threadseek.qa.baselines import similarity_scores
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.methods import METHODS

PIECES = [
    "thanks",
    "that worked",
    "scanner",
    "driver",
    "try",
    "?",
    "!",
    "\n",
    "\n> ",
    "\n```\n",
    "http://a.b/c?d",
    "@bob",
    "印刷",
    ":",
    "7",
]
bodies = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)
replies = st.lists(st.builds("{}: {}".format, st.sampled_from(["ann", "bob", "cy", ""]), bodies), max_size=6)
seeded = settings(max_examples=30, deadline=None, derandomize=True)


def test_equation_10_counts_children_only_where_the_asker_replied():
    talk = ("bob: a", "cy: b", "dan: c", "eve: d", "ann: e", "bob: f", "ann: g", "eve: h", "cy: i")
    # Post 1 has three children but none from the asker; post 2 has two, and post 6 has one.
    verdicts = judge(thread(*talk, parents=[0, 0, 1, 1, 2, 2, 6, 1, 0]), method="structure")
    assert verdicts.ranks.tolist() == [0, 3, 1, 4, 5, 6, 2, 7, 8, 9]


@seeded
@given(
    st.lists(
        st.lists(st.sampled_from(["ink", "tray", "jam", "the"]), max_size=6).map(" ".join),
        min_size=3,
        max_size=5,
    )
)
def test_similarity_is_the_tf_idf_cosine(texts):
    title, question, *answers = texts
    batch = analyse([thread(*(f"bob: {text}" for text in answers), title=title, question=question)])

    the = tokenizer().terms("the")
    bags = [
        Counter(term for term in tokenizer().terms(text) if term not in the)
        for text in (f"{title} {question}", *answers)
    ]
    users = Counter(term for bag in bags for term in bag)
    asked, *others = (
        {term: count * math.log((len(bags) + 1) / users[term]) for term, count in bag.items()} for bag in bags
    )
    for score, own in zip(similarity_scores(batch, Turns.of(batch))[1:], others, strict=True):
        lengths = math.hypot(*asked.values()) * math.hypot(*own.values())
        product = sum(asked.get(term, 0) * weight for term, weight in own.items())
        assert score == pytest.approx(product / (lengths or 1), abs=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_an_accepted_post_comes_first(method):
    verdicts = judge(
        thread("bob: Reinstall the scanner.", "ann: That worked!", "cy: lol", accepted=3), method=method
    )
    assert verdicts.ranks[3] == 1


def test_an_unknown_method_is_refused():
    with pytest.raises(ThreadseekError, match="similarity, structure, default"):
        judge(thread(), method="best")


@seeded
@given(st.lists(replies, min_size=1, max_size=4))
def test_verdicts_are_consistent_and_independent_of_the_batch(forum):
    threads = [thread(*members, key=f"t{number}") for number, members in enumerate(forum)]
    together, root = judge(*threads), 0
    for number, member in enumerate(threads):
        alone, posts = judge(member), slice(root, root + len(member.posts))
        assert sorted(alone.ranks) == list(range(len(member.posts)))
        assert alone.ranks[0] == alone.probabilities[0] == 0
        by_rank = alone.probabilities[np.argsort(alone.ranks)[1:]]
        assert ((by_rank >= 0) & (by_rank <= 1)).all()
        assert (np.diff(by_rank) <= 0).all()
        assert all(alone.reasons[1:])
        assert all(later == NO_POST or later > post for post, later in enumerate(alone.confirmations))
        assert together.probabilities[posts].tolist() == alone.probabilities.tolist()
        assert together.reasons[posts] == alone.reasons
        assert together.states[number] == alone.states[0]
        assert together.shown[number] == (NO_POST if alone.shown[0] == NO_POST else alone.shown[0] + root)
        root = posts.stop


def test_neither_marks_nor_ids_are_evidence():
    talk = ("bob: Try another cable.", "cy: Update the driver.", "ann: Thanks.")
    renamed = [
        msgspec.structs.replace(post, post_id=f"C{9 - n}")
        for n, post in enumerate(thread(*talk, key="Q1").posts)
    ]
    expected = judge(thread(*talk)).probabilities.tolist()
    assert judge(thread(*talk, accepted=2)).probabilities.tolist() == expected
    assert judge(Thread.from_posts(renamed)).probabilities.tolist() == expected


def test_a_very_long_thread_and_a_very_long_post():
    talk = [f"user{number % 300}: Same problem here, number {number}." for number in range(5_000)]
    talk[2_500:2_502] = "bob: Replace the USB cable and restart.", "ann: Thanks bob, that fixed it!"
    talk[10] = "cy: " + "same problem? " * 50_000
    assert judge(thread(*talk)).shown[0] == 2_501


def test_authors_records():
    first, second = (
        thread("bob: a", "ann: b", "bob: c", ": d"),
        thread("ann: a", "bob: b", key="u", asker="cy"),
    )
    parts = [AuthorRecords.count(analyse([member])) for member in (first, second)]
    ann, bob = (author_hash(post) for post in first.posts[:2])
    stored = AuthorRecords.from_arrays(AuthorRecords.merge(parts).to_arrays())
    for records in (stored, AuthorRecords.of_threads([first, second])):
        # Asked, joined, replied, answered back, had the last word.
        assert records.look_up(np.array([ann, bob, 0, 5])).tolist() == [
            [1, 1, 1, 0, 0],
            [0, 2, 3, 1, 1],
            [0] * 5,
            [0] * 5,
        ]
    assert not AuthorRecords.merge([]).look_up(np.array([ann])).any()


def test_interpreted_kernels_agree():
    script = (
        "from tests.qa.forums import judge, thread\n"
        "talk = 'bob: See http://a.b/c?d\\n```\\nscan -v 2\\n```', 'cy: +1', 'ann: bob, scan works!'\n"
        "print(judge(thread(*talk)).probabilities.round(4).tolist())"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"NUMBA_DISABLE_JIT": flag},
        )
        for flag in "01"
    ]
    assert outputs[0] == outputs[1]
