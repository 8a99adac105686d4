"""A live Discourse site, through its public JSON API."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import count

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse.cache import Cache, Entry, content_digest, digest, open_cache
from threadseek.forum.importers.discourse.client import Client, LoginRequiredError, RefusedError
from threadseek.forum.importers.discourse.posts import (
    Category,
    Message,
    Places,
    Topic,
    as_forums,
    to_post,
    why_topic_is_hidden,
)
from threadseek.forum.importers.guest_access import PRIVATE_FORUM, leave_post_out, public_forums
from threadseek.forum.importers.source import Source
from threadseek.forum.limits import MAX_THREAD_POSTS
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings

_POSTS_PER_REQUEST = 20  # Discourse's own chunk size
# Lists do not show most edits, so a refresh also rereads the most active topics and the longest unread.
RECHECKED_TOPICS = 20
_RECHECKED_SHARE = 0.01


class _Listed(Topic):
    """Any change in these fields has the topic fetched again."""

    bumped_at: str | None = None
    last_posted_at: str | None = None
    posts_count: int | None = None
    highest_post_number: int | None = None
    has_accepted_answer: bool | None = None


class _TopicList(msgspec.Struct):
    topics: list[_Listed] = []
    more_topics_url: str | None = None


class _Page(msgspec.Struct):
    topic_list: _TopicList


class _Stream(msgspec.Struct):
    posts: list[Message]
    stream: list[int] | None = None  # the ids of all posts, except in topics of 10,000 or more


class _Chunk(msgspec.Struct):
    post_stream: _Stream


class _WholeTopic(Topic, kw_only=True):
    post_stream: _Stream
    highest_post_number: int = 0


class _Categories(msgspec.Struct):
    categories: list[Category] = []


class _CategoryPage(msgspec.Struct):
    category_list: _Categories


def site_posts(source: Source, settings: Settings) -> Iterator[Post]:
    with closing(Client(source.name)) as client, open_cache(source.name, settings) as cache:
        try:
            categories = _categories(client)
        except LoginRequiredError:
            if not cache.entries:
                raise
            for entry in cache.entries.values():
                for post_id in entry.post_ids:
                    leave_post_out(source, post_id, PRIVATE_FORUM)
            cache.finish(gone=set())
        else:
            yield from _Crawl(client, cache, source, settings, categories).posts()


def _categories(client: Client) -> list[Category]:
    try:
        return client.get("/site.json", _Categories).categories
    except RefusedError:
        return client.get(
            "/categories.json?include_subcategories=true", _CategoryPage
        ).category_list.categories


class _Crawl:
    def __init__(
        self, client: Client, cache: Cache, source: Source, settings: Settings, categories: list[Category]
    ) -> None:
        self._client, self._cache, self._source, self._categories = client, cache, source, categories
        self._named = settings.importing.public_forums
        self._base_url = settings.importing.base_url.rstrip("/") or client.address
        self._forums = as_forums(categories)
        self._public = public_forums(source.name, self._forums, self._named)

    def posts(self) -> Iterator[Post]:
        listed = self._list_topics()
        due = self._due_for_recheck(listed)
        gone = set()
        # A topic that has left the list is asked for too: paging can skip one while another is deleted.
        for topic_id in sorted(listed.keys() | self._cache.entries.keys()):
            topic, entry = listed.get(topic_id), self._cache.entries.get(topic_id)
            listing = digest([topic, topic and self._forum(topic), self._base_url])
            posts = None
            if topic and entry and entry.listing == listing and topic_id not in due:
                posts = self._cache.posts(topic_id)
            if entry and posts is not None:
                self._source.left_out.update(entry.left_out)
            elif (posts := self._fetch(topic_id, listing)) is None:
                gone.add(topic_id)
                self._source.withdrawn += entry.post_ids if entry else []
            yield from posts or ()
        self._cache.finish(gone)

    def _list_topics(self) -> dict[int, _Listed]:
        listed = self._list("")
        per_category = Counter(topic.category_id for topic in listed.values())
        for category in self._categories:  # one that is muted by default is missing from the main list
            if str(category.id) in self._public and (category.topic_count or 0) > per_category[category.id]:
                listed |= self._list(f"&category={category.id}")
        return {key: topic for key, topic in listed.items() if not self._why_hidden(topic)}

    def _list(self, restriction: str) -> dict[int, _Listed]:
        """Oldest first, so that new posts do not shift the pages under us."""
        listed: dict[int, _Listed] = {}
        for number in count():
            path = f"/latest.json?order=created&ascending=true{restriction}&page={number}"
            page, known = self._client.get(path, _Page).topic_list, len(listed)
            listed |= {topic.id: topic for topic in page.topics}
            if len(listed) == known or not page.more_topics_url:
                break
        return listed

    def _due_for_recheck(self, listed: dict[int, _Listed]) -> set[int]:
        entries = self._cache.entries
        known = [topic for topic in listed if topic in entries and topic not in self._cache.unstored]
        active = sorted(known, key=lambda topic: listed[topic].bumped_at or "", reverse=True)
        unread = sorted(active[RECHECKED_TOPICS:], key=lambda topic: entries[topic].fetched_at)
        return {
            *active[:RECHECKED_TOPICS],
            *unread[: max(RECHECKED_TOPICS, int(_RECHECKED_SHARE * len(known)))],
        }

    def _fetch(self, topic_id: int, listing: bytes) -> list[Post] | None:
        """The topic's public posts, or None if guests no longer have it."""
        try:
            topic = self._client.get(f"/t/{topic_id}.json", _WholeTopic)
            if topic.id != topic_id or self._why_hidden(topic):
                return None
            messages = self._messages(topic)
        except RefusedError:
            return None
        places = Places()
        for message in messages:
            places.add(message)
        results = [
            to_post(message, topic, places, self._forum(topic), self._base_url) for message in messages
        ]
        posts = [result for result in results if isinstance(result, Post)]
        reasons = [result for result in results if isinstance(result, str)]
        self._source.left_out.update(reasons)
        entry = Entry(listing, content_digest(posts), time.time(), [post.post_id for post in posts], reasons)
        self._cache.keep(topic_id, entry, posts)
        return posts

    def _messages(self, topic: _WholeTopic) -> list[Message]:
        found = {message.id: message for message in topic.post_stream.posts}
        stream = topic.post_stream.stream
        if max(len(stream or ()), 0 if stream else topic.highest_post_number) > MAX_THREAD_POSTS:
            raise InputError(self._source.name, f"topic {topic.id} has over {MAX_THREAD_POSTS:,} posts")

        def add(query: str) -> None:
            chunk = self._client.get(f"/t/{topic.id}/posts.json?{query}", _Chunk)
            found.update((message.id, message) for message in chunk.post_stream.posts)

        missing = [post_id for post_id in stream or () if post_id not in found]
        for start in range(0, len(missing), _POSTS_PER_REQUEST):
            add("&".join(f"post_ids[]={post_id}" for post_id in missing[start : start + _POSTS_PER_REQUEST]))
        reached = 0
        while (
            stream is None
            and reached
            < (last := max((message.post_number for message in found.values()), default=0))
            < topic.highest_post_number
        ):
            add(f"post_number={(reached := last)}&asc=true")
        return sorted(found.values(), key=lambda message: message.post_number)

    def _forum(self, topic: Topic) -> str | None:
        return self._public.get(str(topic.category_id))

    def _why_hidden(self, topic: Topic) -> str | None:
        """What a guest is served is public, even if a large site left its category out of the list."""
        category = str(topic.category_id)
        return why_topic_is_hidden(
            topic, category in self._public or not (category in self._forums or self._named)
        )
