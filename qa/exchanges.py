"""A later member's question and the replies under it, as a thread of their own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from threadseek.forum.arrays.jit import Bools, Int32s, Ints, compiled, offsets
from threadseek.forum.batch import BATCH_CHARACTERS, Batch, analyse
from threadseek.forum.structure import Turns
from threadseek.forum.thread import NO_POST, Thread
from threadseek.qa.verdicts import Verdicts
from threadseek.recon.trees import Trees


@dataclass(slots=True)
class Exchanges:
    posts: Ints  # for each post of `batch`, its number in the batch that it was cut from
    batch: Batch
    trees: Trees

    @classmethod
    def cut(
        cls, batch: Batch, trees: Trees, turns: Turns, questions: Int32s, offers: Bools
    ) -> Iterator["Exchanges"]:
        """The later questions with a reply that `offers` an answer, in batches of bounded size."""
        later = (questions != turns.roots) & (np.bincount(questions, offers)[questions] > 0)
        posts = np.flatnonzero(later)[np.argsort(questions[later], kind="stable")]
        opens = questions[posts] == posts
        sizes = offsets(np.diff(batch.bodies.text_starts)[posts])[:-1]
        cuts = np.flatnonzero(opens)[1:][np.diff(sizes[opens] // BATCH_CHARACTERS) > 0]
        for part in np.split(posts, cuts) if len(posts) else ():
            yield cls._of(batch, trees, turns, questions, part)

    @classmethod
    def _of(cls, batch: Batch, trees: Trees, turns: Turns, questions: Int32s, posts: Ints) -> "Exchanges":
        opens, threads = questions[posts] == posts, []
        for members in np.split(posts, np.flatnonzero(opens)[1:]):
            question, *replies = (batch.posts[post] for post in members)
            titled = structs.replace(question, title=batch.threads[turns.threads[members[0]]].title)
            threads.append(
                Thread([titled, *replies], batch.times[members].tolist(), [NO_POST] * len(members))
            )
        places = np.zeros(len(questions), np.int32)
        places[posts] = np.arange(len(posts))
        parents = trees.parents[posts]
        parents = np.where(questions[parents] == questions[posts], parents, questions[posts])
        parents = np.where(opens, NO_POST, places[parents]).astype(np.int32)
        own_trees = Trees(parents, trees.links[posts], trees.confidences[posts], [])
        return cls(posts, analyse(threads, batch.language), own_trees)

    def enter(self, within: Verdicts, verdicts: Verdicts) -> None:
        """Add what was found within the exchanges to the verdicts on their threads."""
        outer = np.append(self.posts, NO_POST)
        verdicts.exchange_probabilities[self.posts] = within.probabilities
        verdicts.answers[self.posts] = outer[within.answers]
        for answer in within.shown[within.shown != NO_POST]:
            verdicts.reasons[outer[answer]] = within.reasons[answer]
            verdicts.confirmations[outer[answer]] = outer[within.confirmations[answer]]


@compiled
def find_questions(parents: Ints, roots: Int32s, people: Int32s, asks: Bools) -> Ints:
    """[posts] the question that each post is about; a question is its own.

    A post goes with its parent, except that whoever has asked goes on with their own question.
    """
    questions, own = roots.astype(np.int64), np.full(len(roots), -1)
    for post in range(len(roots)):
        author = people[post]
        if own[author] < 0 and (asks[post] or post == roots[post]):
            own[author] = post
        questions[post] = own[author] if own[author] >= 0 else questions[parents[post]]
    return questions
