"""The fields of a post that are there for people and their tools. They say what the site's pages say."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.indexer.schema.documents import decode_document
from threadseek.indexer.schema.records import SECONDS_A_DAY, UNDATED

_LABEL = {"type": "keyword", "ignore_above": 1_000}  # the server refuses a very long one

FIELDS: dict[str, Any] = {
    "post_id": _LABEL,
    "thread_id": _LABEL,
    "parent_id": _LABEL,
    "title": {"type": "text"},
    "text": {"type": "text"},
    "author": _LABEL,
    "created_at": {"type": "date", "ignore_malformed": True},
    "forum": _LABEL,
    "site": _LABEL,
    "url": {"type": "keyword", "index": False, "doc_values": False},
    "state": _LABEL,
    "is_answer": {"type": "boolean"},
    "accepted": {"type": "boolean"},
    "answer_probability": {"type": "float"},
}
SEARCHED = ["title", "text", "author", "forum"]  # by a query that names no field


def readable_posts(stored: bytes, posts: NDArray[Any]) -> Iterator[dict[str, Any]]:
    """From a thread's document and its rows of the records' posts."""
    thread = decode_document(stored)
    seconds = posts["day"].astype(np.int64) * SECONDS_A_DAY + posts["second"]
    times = np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC").tolist()
    for post, time, day in zip(thread.posts, times, posts["day"].tolist(), strict=True):
        fields = {
            "post_id": post.post_id,
            "thread_id": thread.thread_id,
            "parent_id": None if post.parent_missing else post.parent_id,
            "title": thread.title,
            "text": post.body,
            "author": post.author,
            "created_at": None if day == UNDATED else time,
            "forum": thread.forum,
            "site": thread.site,
            "url": post.url,
            "state": thread.state,
            "is_answer": post.post_id == thread.answer_id,
            "accepted": post.accepted,
            "answer_probability": post.answer_probability,
        }
        yield {name: value for name, value in fields.items() if value is not None}
