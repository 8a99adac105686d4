"""One topic of a live site, with all of its posts."""

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse.client import Client
from threadseek.forum.importers.discourse.posts import Message, Topic
from threadseek.forum.limits import MAX_THREAD_POSTS

_POSTS_PER_REQUEST = 20  # Discourse's own chunk size


class _Stream(msgspec.Struct):
    posts: list[Message]
    stream: list[int] | None = None  # the ids of all posts, except in topics of 10,000 or more


class _Chunk(msgspec.Struct):
    post_stream: _Stream


class WholeTopic(Topic, kw_only=True):
    post_stream: _Stream
    highest_post_number: int = 0


def all_messages(client: Client, topic: WholeTopic) -> list[Message]:
    found = {message.id: message for message in topic.post_stream.posts}
    stream = topic.post_stream.stream
    if max(len(stream or ()), 0 if stream else topic.highest_post_number) > MAX_THREAD_POSTS:
        raise InputError(client.address, f"topic {topic.id} has over {MAX_THREAD_POSTS:,} posts")

    def add(query: str) -> None:
        chunk = client.get(f"/t/{topic.id}/posts.json?{query}", _Chunk)
        found.update((message.id, message) for message in chunk.post_stream.posts)

    missing = [post_id for post_id in stream or () if post_id not in found]
    for start in range(0, len(missing), _POSTS_PER_REQUEST):
        add("&".join(f"post_ids[]={post_id}" for post_id in missing[start : start + _POSTS_PER_REQUEST]))
    reached = 0
    while stream is None:
        last = max((message.post_number for message in found.values()), default=0)
        if not reached < last < topic.highest_post_number:
            break
        reached = last
        add(f"post_number={last}&asc=true")
    return sorted(found.values(), key=lambda message: message.post_number)
