"""Learn which phrases signal what. Most cues are a ridge regression on a post's phrases."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import vstack
from scipy.special import expit

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Ints
from threadseek.forum.arrays.ragged import Values, log_totals, starts_of
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.prose import Prose
from threadseek.forum.thread import NO_POST
from threadseek.learning.ridge import fit_ridge
from threadseek.qa.features.acts import SENTENCE_ODDS, UNLABELLED_CUES
from threadseek.qa.features.authors import JOINED, AuthorRecords
from threadseek.qa.features.phrases import Phrasebook, PhraseRows
from threadseek.qa.train.labelled import UNLABELLED

SENTENCE_PENALTY = 0.1
UNLABELLED_DAMPING = 2.0
NEWCOMER_THREADS, REGULAR_THREADS = 3, 20
LATE_SECONDS = 14 * 86_400


def fit_cue(rows: PhraseRows, chosen: Bools, targets: Values, damping: float) -> Float32s:
    """The phrases' weights that best predict the chosen posts' targets, less their mean."""
    if not chosen.any():
        return np.zeros(rows.shape[1], np.float32)
    wanted = targets[chosen].astype(np.float32)
    return fit_ridge(rows[chosen], (wanted - wanted.mean())[:, None], damping**2)[:, 0]


def fit_sentence_cue(rows: PhraseRows, posts: Ints, labels: Ints) -> Float32s:
    """The phrases' weights such that a post's odds are the sum of its sentences' odds.

    `rows` are sentences, and `posts` has the post of each. The labels, of posts, do not say which one tells.
    """
    weights, chosen = np.zeros(rows.shape[1], np.float32), labels[posts] != UNLABELLED
    if not chosen.any():
        return weights
    used, starts = np.unique(rows[chosen].indices), starts_of(posts[chosen])
    sentences, wanted = rows[chosen][:, used], labels[posts[chosen]]

    def loss(fitted: Floats) -> tuple[float, Floats]:
        own = sentences @ fitted + SENTENCE_ODDS
        odds, pull = log_totals(own, starts), SENTENCE_PENALTY * fitted
        slopes = (expit(odds) - wanted) * np.exp(own - odds)
        surprise = (np.logaddexp(0, odds) - wanted * odds)[starts[:-1]].sum()
        return surprise + pull @ fitted / 2, sentences.T @ slopes + pull

    weights[used] = minimize(
        loss, np.zeros(len(used)), jac=True, method="L-BFGS-B", options={"maxiter": 40}
    ).x
    return weights


def fit_unlabelled_cues(book: Phrasebook, forums: Iterable[list[Batch]]) -> Float32s:
    """[phrases, UNLABELLED_CUES], from who writes a phrase and from what happens after it.

    An asker who writes "that worked" ends the thread, and one who writes "still fails" gets another reply.
    "Same problem here" comes late, from a newcomer.
    """
    parts, facts = [], []
    for forum in forums:
        authors = AuthorRecords.merge(map(AuthorRecords.count, forum))
        for batch in forum:
            turns = Turns.of(batch)
            parts.append(book.read(Prose.of_posts(batch)).rows)
            joined = authors.look_up(batch.authors)[:, JOINED]
            facts.append(
                (
                    turns.is_reply,
                    turns.by_asker & turns.is_reply,
                    turns.next_of(turns.is_reply) == NO_POST,
                    turns.next_of(turns.by_asker) != NO_POST,
                    joined <= NEWCOMER_THREADS,
                    joined >= REGULAR_THREADS,
                    batch.times - batch.times[turns.roots] > LATE_SECONDS,
                )
            )
    rows = vstack(parts, format="csr")
    reply, asker, last, asker_returns, newcomer, regular, late = np.concatenate(facts, axis=1)
    other = reply & ~asker
    after_other = np.roll(other, 1)
    lessons = {
        "helper": (other & (newcomer | regular), regular),
        "closing": (asker & after_other & (last | asker_returns), last),
        "asker_voice": (reply, asker),
        "opening": (~asker, ~reply),
        "late": (other, late),
        "self_closing": (asker & ~after_other, last),
        "by_regular": (~reply, regular),
    }
    cues = {name: fit_cue(rows, *lesson, UNLABELLED_DAMPING) for name, lesson in lessons.items()}
    closing_next = np.roll(rows @ cues["closing"], -1)
    before_other = np.roll(other, -1)
    drawing = {
        "earns_closing": other & np.roll(asker, -1),
        "root_draws_thanks": ~reply & before_other,
        "asker_draws_thanks": asker & before_other,
    }
    cues |= {
        name: fit_cue(rows, chosen, closing_next, UNLABELLED_DAMPING) for name, chosen in drawing.items()
    }
    return np.column_stack([cues[name] for name in UNLABELLED_CUES])
