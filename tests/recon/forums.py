"""Small made-up threads for the tests."""

import random
from datetime import UTC, datetime, timedelta

from threadseek.forum.batch import analyse
from threadseek.forum.post import Post
from threadseek.forum.thread import Thread, group_threads
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import reconstruct

WORDS = [
    onset + vowel + coda
    for onset in ("br", "cl", "gr", "sp", "tr")
    for vowel in "aeiou"
    for coda in "bdgmnpt"
]
NAMES = ("Annika", "Boris", "Carmen", "Dmitri", "Esther")
START = datetime(2021, 5, 3, tzinfo=UTC)


def post(number, author, body, thread="t", **fields):
    fields.setdefault("created_at", (START + timedelta(hours=number)).isoformat())
    return Post(thread, f"{thread}-p{number}x", body, author_name=author, **fields)


def thread_of(*turns):
    """Each turn is an author, a body and perhaps more fields."""
    return Thread.from_posts(
        [post(number, *turn[:2], **dict(*turn[2:])) for number, turn in enumerate(turns)]
    )


def trees_of(*threads, method="default"):
    return reconstruct(analyse(threads), load_reply_model(), method)


def random_thread(seed, size, choose=None, greet=False, record=True):
    """A reply borrows words from its parent, unless `choose(number)` picks the parents by a rule."""
    chance, posts, name = random.Random(seed), [], f"t{seed}"
    for number in range(size):
        words, fields = chance.sample(WORDS, 6), {"title": "A thread"}
        if number:
            parent = posts[choose(number) if choose else chance.randrange(max(0, number - 4), number)]
            words += [] if choose else chance.sample(parent.body.split()[-6:], 3)
            words = [f"@{parent.author_name}", *words] if greet else words
            fields = {"parent_id": parent.post_id} if record else {}
        when = (START + timedelta(minutes=60 * number + chance.randrange(50))).isoformat()
        author = NAMES[number % len(NAMES)] if choose else chance.choice(NAMES[:3])
        posts.append(
            post(
                number, author, " ".join(words[::-1] if not greet else words), name, created_at=when, **fields
            )
        )
    return group_threads(posts)[0]
