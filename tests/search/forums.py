"""Small made-up forums for the tests of search."""

import random

import msgspec

from threadseek.forum.archive.ingest import ingest
from threadseek.forum.post import Post
from threadseek.pipeline import refresh_words
from threadseek.search.searcher import Searcher

FILLER = """
    garden window bicycle kettle ladder pencil river candle basket mirror engine harbour lantern meadow
    pepper ribbon saddle timber valley walnut anchor bridge cellar dragon feather granite hammer island
"""


def thread(name, title, *bodies, authors=("asker", "helper"), date="2024-03-01", parents=None, **shared):
    """Posts NAME.1, NAME.2, ... a minute apart. `parents` maps a post's number to its parent's."""
    return [
        Post(
            thread_id=name,
            post_id=f"{name}.{number}",
            body=body,
            title=title if number == 1 else None,
            author_name=authors[(number - 1) % len(authors)],
            created_at=f"{date}T{10 + number // 60}:{number % 60:02}:00Z",
            parent_id=f"{name}.{parents[number]}" if number in (parents or {}) else None,
            **shared,
        )
        for number, body in enumerate(bodies, 1)
    ]


def filler(threads, seed=0, prefix="filler", longest=5):
    chance, words = random.Random(seed), FILLER.split()

    def text(most):
        return " ".join(chance.choices(words, range(len(words), 0, -1), k=chance.randint(2, most)))

    return [
        post
        for number in range(threads)
        for post in thread(
            f"{prefix}{number}",
            text(4),
            *(text(25) for _ in range(chance.randint(1, longest))),
            authors=[f"member{chance.randrange(40)}" for _ in range(3)],
        )
    ]


def write(file, posts):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"".join(msgspec.json.encode(post) + b"\n" for post in posts))
    return file


def imported(settings, posts, **options):
    ingest(settings, [str(write(settings.data_folder.parent / "posts.jsonl", posts))], **options)
    refresh_words(settings)
    return Searcher(settings)


def threads_of(results):
    return [hit.thread_id for hit in results.hits]


def posts_of(results):
    return [hit.post_id for hit in results.hits]
