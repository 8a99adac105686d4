"""A later member's question and the replies under it, as a thread of their own."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from threadseek.forum.arrays.jit import Bools, Ints, compiled
from threadseek.forum.batch import Batch, analyse
from threadseek.forum.thread import NO_POST, Thread
from threadseek.qa.features.roles import Roles
from threadseek.recon.trees import Trees


@dataclass(slots=True)
class Exchanges:
    posts: Ints  # for each post of `batch`, its number in the batch that it was cut from
    batch: Batch
    trees: Trees

    @classmethod
    def cut(cls, batch: Batch, trees: Trees, roles: Roles, questions: Ints) -> "Exchanges | None":
        """None if no later question has a reply."""
        later = (questions != roles.roots) & (np.bincount(questions)[questions] > 1)
        posts = np.flatnonzero(later)[np.argsort(questions[later], kind="stable")]
        if not len(posts):
            return None
        opens, threads = questions[posts] == posts, []
        for members in np.split(posts, np.flatnonzero(opens)[1:]):
            question, *replies = (batch.posts[post] for post in members)
            titled = structs.replace(question, title=batch.threads[roles.threads[members[0]]].title)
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


@compiled
def find_questions(parents: Ints, roots: Ints, voices: Ints, asks: Bools) -> Ints:
    """[posts] the question that each post is about; a question is its own.

    A post goes with its parent, except that whoever has asked goes on with their own question.
    """
    questions, own = roots.copy(), np.full(len(roots), -1)
    for post in range(len(roots)):
        voice = voices[post]
        if own[voice] < 0 and (asks[post] or post == roots[post]):
            own[voice] = post
        questions[post] = own[voice] if own[voice] >= 0 else questions[parents[post]]
    return questions
