import json

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from tests.recon.cpmi.pairs_forum import MOVES, posts
from threadseek.cli.main import cli
from threadseek.evaluation.pairs.examples import Examples, Task
from threadseek.evaluation.pairs.methods import best_threshold
from threadseek.forum.batch import batches
from threadseek.forum.thread import group_threads
from threadseek.recon.cpmi.corpus import PairCorpus


@pytest.fixture
def evaluate(tmp_path):
    def run(forum, *options):
        (tmp_path / "posts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(list(forum)))
        arguments = ["evaluate", "pairs", str(tmp_path / "posts.jsonl"), "--json", *map(str, options)]
        return CliRunner().invoke(cli, arguments, env={"THREADSEEK_DATA": str(tmp_path / "data")})

    return run


def test_functional_relevance_finds_what_overlap_and_names_cannot(evaluate, tmp_path):
    report = json.loads(evaluate(posts(600), "--report", tmp_path / "pairs.html").stdout)
    methods, _, sizes, phrases, cues = report["tables"]
    accuracy = {row[0]: row[1]["value"] for row in methods["rows"]}
    assert min(accuracy["functional"], accuracy["functional, normalised"]) > 0.9
    assert max(accuracy["overlap"], accuracy["later post alone"]) < 0.6
    assert sizes["rows"][0][2] < sizes["rows"][-1][2]
    asked, answered, _ = phrases["rows"][0]
    assert any(asked.strip("^$. ?") in move and answered.strip("^$. ?") in answer for move, answer in MOVES)
    assert cues["rows"][0] == ["Hi Ann,", 1200, 1200, 1.0]
    assert "Gains and losses" in (tmp_path / "pairs.html").read_text("utf-8")


def test_a_forum_without_cues_learns_from_recorded_links_and_says_so(evaluate):
    unnamed = (msgspec.structs.replace(post, author_name=None) for post in posts())
    assert "learned from recorded links" in json.loads(evaluate(unnamed).stdout)["summary"]


def test_too_few_pairs_are_refused(evaluate):
    assert "Too few pairs to learn from: 6 of 12 posts" in evaluate(posts(3)).stderr


def test_test_threads_are_never_learned_from(evaluate, tmp_path):
    assert "Too few pairs to learn from" in evaluate(posts(), "--test", tmp_path / "posts.jsonl").stderr


@pytest.mark.parametrize("false_replies", ["later", "previous"])
def test_examples_are_balanced_and_false_ones_come_from_the_same_thread(false_replies):
    corpus = PairCorpus.gather(batches(group_threads(posts(40))))
    examples = Examples.draw(corpus, corpus.mined, Task(false_replies=false_replies))
    assert len(examples) > 140 and examples.truth.mean() == 0.5
    assert (corpus.lots[examples.earlier] == corpus.lots[examples.later]).all()
    assert (examples.earlier != examples.later).all()
    assert ((examples.later - corpus.recorded[examples.later] == examples.earlier) == examples.truth).all()


def test_the_threshold_is_the_most_accurate_one():
    assert best_threshold(np.array([1.0, 2, 2, 3, 4]), np.array([False, False, False, True, True])) == 2


def test_the_papers_task_takes_short_comments_and_previous_ones_of_the_whole_board():
    corpus = PairCorpus.gather(batches(group_threads(posts(40))))
    examples = Examples.draw(corpus, corpus.mined, Task(false_replies="board", shorter_than=43))
    true, false = np.split(examples.later, 2)
    assert 0 < len(true) < np.count_nonzero(corpus.mined)
    assert max(map(len, corpus.texts[[*examples.earlier, *examples.later]])) < 43
    assert (false < true).all() and (corpus.lots[true] != corpus.lots[false]).any()


def test_a_limit_that_leaves_too_few_pairs_is_named(evaluate):
    assert "shorter than 5 characters" in evaluate(posts(100), "--shorter-than", 5).stderr
