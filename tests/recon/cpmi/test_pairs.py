import math

import numpy as np
import pytest

from tests.recon.cpmi.pairs_forum import NAMES, posts
from threadseek.forum.batch import analyse, batches
from threadseek.forum.post import Post
from threadseek.forum.text.tokens import tokenizer
from threadseek.forum.thread import group_threads
from threadseek.recon.cpmi import mining
from threadseek.recon.cpmi.associations import NOISE_COUNT, Associations, Pruning
from threadseek.recon.cpmi.corpus import PairCorpus
from threadseek.recon.cpmi.relevance import PairRelevance, words_of

EARLIER = [
    ("Ann Lee", "first"),
    ("げんた", "second"),
    ("Ann Lee", "third"),
    ("bob_2", "fourth"),
    (None, "fifth"),
]


def batch_of(*said):
    return analyse(
        group_threads(
            Post("t", str(117 + at), body, author_name=name) for at, (name, body) in enumerate(said)
        )
    )


def scores(relevance, earlier, later):
    found = relevance.score(batch_of((None, earlier), (None, later)), np.int32([0]), np.int32([1]))
    return [float(score[0]) for score in found]


def fit(forum):
    return PairRelevance.fit(PairCorpus.gather(batches(group_threads(forum))), "english")


@pytest.fixture(scope="module")
def fitted():
    return fit(posts())


@pytest.mark.parametrize(
    ("body", "parent", "cue"),
    [
        ("Hi Ann,\nyes", 2, "Hi Ann,"),
        ("dear Dr. Lee: yes", 2, "dear Dr. Lee:"),
        ("Thanks Ann that works", 2, "Thanks Ann"),
        ("I agree with @bob_2 on this", 3, "@bob_2"),
        ("Ann> yes", 2, "Ann>"),
        ("BOB_2: yes", 3, "BOB_2:"),
        (">>118\nyes", 1, ">>118"),
        ("as >>1 says", 0, ">>1"),
        ("119> yes", 2, "119>"),
        ("▼ げんたさん\nはい", 1, "▼ げんたさん"),
        ("Annさん、はい", 2, "Annさん"),
        ("はい＞げんたさん", 1, "＞げんたさん"),
        (
            "On Monday, Ann Lee <ann@example.invalid> wrote:\n> third",
            2,
            "On Monday, Ann Lee <ann@example.invalid> wrote:",
        ),
    ],
)
def test_a_cue_gives_the_parent_and_its_own_span(body, parent, cue):
    mined = mining.mine_pairs(batch_of(*EARLIER, ("Zed", body)))
    assert (mined.earlier.tolist(), mined.later.tolist()) == ([parent], [5])
    assert body[mined.cue_starts[0] : mined.cue_ends[0]] == cue


@pytest.mark.parametrize(
    "body",
    [
        "Hi all,",
        "Hi Carol,",
        "> Hi Ann,",
        "mail me@ann.example",
        ">>999",
        ">>2. a quoted list",
        "```\nann: 1\n```",
        "",
    ],
)
def test_what_addresses_no_member_is_not_mined(body):
    assert not len(mining.mine_pairs(batch_of(*EARLIER, ("Zed", body))).later)


def test_a_name_that_fits_two_members_or_only_the_writer_is_not_mined():
    assert not len(mining.mine_pairs(batch_of(("Ann Lee", "a"), ("Ann Roe", "b"), ("Zed", "Hi Ann,"))).later)
    assert not len(mining.mine_pairs(batch_of(("Ann Lee", "a"), ("Ann Lee", "Ann: me again"))).later)


def test_cues_and_signatures_are_masked():
    batch = batch_of(("Ann Lee", "why so\nAnn"), ("げんた", "Hi Ann, because げんた"))
    assert mining.comments(batch, mining.mine_pairs(batch)) == ["why so", "because"]


def items(held):
    keys = np.arange(1, held.shape[1] + 1) << 8
    return keys, [(keys[held.nonzero()[1]], np.concatenate(([0], held.sum(1).cumsum())))]


@pytest.mark.parametrize("seed", range(3))
def test_relevance_equals_the_papers_formula(seed):
    chance, pairs = np.random.default_rng(seed), 120
    first = chance.random((pairs, 8)) < 0.25
    second = np.roll(first, 1, axis=1) ^ (chance.random((pairs, 8)) < 0.15)
    (keys, earlier), (_, later) = items(first), items(second)
    table = Associations.count(keys, earlier, later)

    def cpmi(p, q):
        both = np.sum(first[:, p] & second[:, q])
        return math.log(pairs * both / (first[:, p].sum() * second[:, q].sum())) if both > NOISE_COUNT else 0

    others = chance.integers(pairs, size=pairs)
    expected = [
        sum(max((cpmi(p, q) for q in np.flatnonzero(second[other])), default=0) for p in np.flatnonzero(row))
        for row, other in zip(first, others, strict=True)
    ]
    found = table.relevance(table.encode(earlier + later), np.arange(pairs), others + pairs)
    assert found == pytest.approx(expected, abs=1e-5)
    pruned = Associations.count(keys, earlier, later, Pruning(partners=1, evidence=0)).pmi
    assert pruned.indices.tolist() == np.roll(np.arange(8), 1).tolist()


def test_functional_relevance_knows_which_phrase_answers_which(fitted):
    assert scores(fitted, "tell me why", "it is because")[1] > 0
    assert (
        scores(fitted, "tell me why", "good idea")[1] == scores(fitted, "good idea", "shall we try")[1] == 0
    )


def test_content_relevance_knows_related_words(fitted):
    assert scores(fitted, "pump", "valve")[0] > scores(fitted, "pump", "charger")[0] == 0


def test_quotations_do_not_count(fitted):
    assert scores(fitted, "the pump, tell me why", "> the pump, tell me why\n> it is because") == [0, 0]


def test_the_table_keeps_no_names_and_nothing_that_few_authors_wrote():
    private = [Post(f"own{at}", f"own{at}", "my private motto", author_name="Solo") for at in range(50)]
    fitted = fit([*posts(), *private])

    def listed(word):
        keys, _ = words_of(tokenizer().tokenize([word]))
        return np.isin(keys, np.concatenate((fitted.content.keys.keys, fitted.functional.keys.keys))).any()

    assert listed("pump")
    assert not any(map(listed, [*NAMES, "Zweistein", "motto"]))


def test_a_large_forum_is_sampled_by_whole_threads():
    threads = group_threads(posts())
    corpus = PairCorpus.gather((analyse(threads[at : at + 30]) for at in range(0, 300, 30)), most_posts=400)
    assert 250 < len(corpus) <= 400
    assert set(np.bincount(np.unique(corpus.lots, return_inverse=True)[1]).tolist()) == {4}


def test_a_saved_table_scores_alike_and_an_empty_forum_scores_nothing(fitted):
    pair = ("pump, tell me why", "valve, it is because")
    assert scores(PairRelevance.from_arrays(fitted.to_arrays()), *pair) == pytest.approx(
        scores(fitted, *pair), rel=1e-3
    )
    assert scores(fit([]), *pair) == [0, 0]


def test_the_shipped_table_fits_todays_text_analysis():
    shipped, advice = PairRelevance.load(), "Try reinstalling it. Hope this helps."
    thanks, question = "Thank you very much, that works.", "Where is the kernel?"
    assert scores(shipped, advice, thanks)[1] > scores(shipped, advice, question)[1]
