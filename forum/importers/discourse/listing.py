"""Which topics a live site has. No list shows all: each ends at page 2,000, and omits what is muted."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse.categories import Categories
from threadseek.forum.importers.discourse.client import Client, StatusError
from threadseek.forum.importers.discourse.posts import Category, Topic
from threadseek.forum.post import to_timestamp

_DAY_SECONDS = 86_400
_SITEMAP_PAGE = re.compile(rb"/(sitemap_(?:\d+|recent)\.xml)\s*</loc>")
_SITEMAP_TOPIC = re.compile(
    rb"/t/(?:[^/<]+/)?(\d{1,10})(?:\?[^<]*)?\s*</loc>\s*(?:<lastmod>([^<]*)</lastmod>)?"
)


class Listed(Topic):
    """Any change in these fields has the topic fetched again."""

    created_at: str | None = None
    bumped_at: str | None = None
    last_posted_at: str | None = None
    posts_count: int | None = None
    highest_post_number: int | None = None
    has_accepted_answer: bool | None = None


class _TopicList(msgspec.Struct):
    topics: list[Listed] = []
    categories: list[Category] = []  # where they are loaded lazily
    more_topics_url: str | None = None


class _Page(msgspec.Struct):
    topic_list: _TopicList


class _LastPageError(Exception):
    """The site serves no further page of this list, though it goes on."""


class Listing:
    def __init__(self, client: Client, categories: Categories) -> None:
        self._client, self._categories = client, categories
        self.topics: dict[int, Listed] = {}
        self.is_cut = False  # whether part of a list could not be reached

    def read(self, unlisted: Mapping[int, int]) -> None:
        self._read_list("")
        for category_id in self.shortfall(unlisted):  # a muted category has a list of its own
            self._read_list(f"&category={category_id}")

    def shortfall(self, unlisted: Mapping[int, int]) -> Counter[int]:
        """How many more topics each category counts than we know. `unlisted` has other topics' categories."""
        categories, descriptions = self._categories, self._categories.descriptions()
        placed = {**unlisted, **{topic.id: topic.category_id or 0 for topic in self.topics.values()}}
        found = Counter(category for topic, category in placed.items() if str(topic) not in descriptions)
        counts = {key: categories.known[key].topic_count or 0 for key in map(int, categories.public)}
        return Counter(counts) - found

    def _read_list(self, restriction: str) -> None:
        """Oldest first, so that new topics do not shift the pages under us."""
        oldest: dict[int, Listed] = {}
        try:
            for topic in self._pages(f"ascending=true{restriction}"):
                oldest[topic.id] = topic
        except _LastPageError:
            self.topics |= self._newest(restriction, oldest)
        self.topics |= oldest
        self._categories.complete(topic.category_id for topic in self.topics.values())

    def _newest(self, restriction: str, oldest: dict[int, Listed]) -> dict[int, Listed]:
        """Back to the `oldest`. When these pages end too, `before` starts a list at that many days ago."""
        newest: dict[int, Listed] = {}
        days = 0
        while True:
            last = None
            try:
                for last in self._pages(f"ascending=false{restriction}" + f"&before={days}" * bool(days)):
                    if last.id in oldest:
                        return newest
                    newest[last.id] = last
                return newest
            except _LastPageError:
                reached, days = days, _age_in_days(last)
            if days <= reached:
                self.is_cut = True
                return newest

    def _pages(self, query: str) -> Iterator[Listed]:
        seen: set[int] = set()
        for number in count():
            try:
                page = self._client.get(f"/latest.json?order=created&{query}&page={number}", _Page).topic_list
            except StatusError as error:
                if error.status == 400 and number:
                    raise _LastPageError from error
                raise
            self._categories.learn(page.categories)
            yield from page.topics
            known = len(seen)
            seen.update(topic.id for topic in page.topics)
            if len(seen) == known or not page.more_topics_url:
                return


def _age_in_days(topic: Listed | None) -> int:
    try:
        return int((time.time() - to_timestamp((topic and topic.created_at) or "")) // _DAY_SECONDS)
    except ValueError:
        return 0


def sitemap(client: Client) -> dict[int, bytes]:
    """When each public topic last changed, muted ones too. Empty if the site has switched it off."""
    try:
        pages = dict.fromkeys(_SITEMAP_PAGE.findall(client.get_bytes("/sitemap.xml")))
        return {
            int(topic): changed
            for page in sorted(pages)  # "recent" is the freshest, and comes last
            for topic, changed in _SITEMAP_TOPIC.findall(client.get_bytes(f"/{page.decode()}"))
        }
    except InputError:
        return {}
