import random

import pytest

from threadseek.evaluation.replies.measures import EDGE, MEASURES, PATH, TreeScores

FIGURE_3 = [-1, 0, 1, 0, 3]


def test_the_papers_figure_3():
    chain = TreeScores.of([FIGURE_3], [[-1, 0, 1, 2, 3]])
    assert [chain.average(name) for name in (EDGE, PATH, "path F1", "node F1")] == pytest.approx(
        [0.75, 0.5, 2 / 3, 0.75]
    )
    assert chain.average("path recall") == 1
    assert TreeScores.of([FIGURE_3], [[-1, 0, 0, 0, 0]]).average("path precision") == 1


def by_definition(truth, parents):
    def path(tree, post):
        return {post} | (path(tree, tree[post]) if post else set())

    def children(tree, post):
        return {child for child, parent in enumerate(tree) if parent == post}

    paths = [(path(parents, post), path(truth, post)) for post in range(1, len(truth))]
    nodes = [(children(parents, post), children(truth, post)) for post in range(len(truth) - 1)]
    counts = [
        sum(ours == true for ours, true in zip(parents[1:], truth[1:], strict=True)),
        sum(ours == true for ours, true in paths),
        sum(ours <= true for ours, true in paths),
        sum(ours >= true for ours, true in paths),
        sum(ours <= true for ours, true in nodes),
        sum(ours >= true for ours, true in nodes),
    ]
    return [count / (len(truth) - 1) for count in counts]


@pytest.mark.parametrize("seed", range(30))
def test_random_trees_score_as_the_sets_define(seed):
    chance = random.Random(seed)
    size = chance.randrange(2, 12)
    parents, truth = [-1, *(chance.randrange(post) for post in range(1, size))], [-1] * size
    order = (
        [0, *chance.sample(range(1, size), size - 1)] if seed % 2 else range(size)
    )  # wrong dates, or right
    for place in range(1, size):
        truth[order[place]] = order[chance.randrange(place)]
    scores = TreeScores.of([truth], [parents])
    assert [scores.average(name) for name in MEASURES] == pytest.approx(by_definition(truth, parents))


def test_micro_pools_posts_and_macro_averages_threads():
    scores = TreeScores.of([FIGURE_3, [-1, 0, 0]], [FIGURE_3, [-1, 0, 1]])
    assert (scores.average(EDGE), scores.average(EDGE, macro=True)) == pytest.approx((5 / 6, 0.75))


def test_a_partly_labelled_thread_counts_only_its_known_edges():
    scores = TreeScores.of([[-1, 0, -1, 2]], [[-1, 0, 1, 1]])
    assert (scores.average(EDGE), scores.average(PATH), scores.average("node F1")) == (0.5, None, None)
