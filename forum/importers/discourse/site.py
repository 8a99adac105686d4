"""A live Discourse site, through its public JSON API."""

import math
import time
from collections.abc import Iterator
from contextlib import closing

from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse.cache import Cache, Entry, content_digest, digest, open_cache
from threadseek.forum.importers.discourse.categories import Categories, site_facts
from threadseek.forum.importers.discourse.client import (
    NOT_FOR_GUESTS,
    Client,
    LoginRequiredError,
    RefusedError,
    StatusError,
)
from threadseek.forum.importers.discourse.listing import Listing, sitemap
from threadseek.forum.importers.discourse.posts import Places, Site, to_post
from threadseek.forum.importers.discourse.topics import WholeTopic, all_messages
from threadseek.forum.importers.discourse.watched_words import censor_of_site
from threadseek.forum.importers.guest_access import PRIVATE_FORUM, naming_error
from threadseek.forum.importers.source import Source
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings, Settings

# Lists do not show most edits, so a refresh also rereads the most active topics and the longest unread.
RECHECKED_TOPICS = 20
_IDS_PAST_THE_NEWEST = 30  # tried when the newest topics may be the muted ones


def site_posts(source: Source, settings: Settings) -> Iterator[Post]:
    if settings.importing.as_member:
        raise InputError(
            source.name,
            "a live site is read as a guest, but this import or the stored forum is a member's. "
            "Import a backup, or pass --read-as guest to keep only what guests can read.",
        )
    with closing(Client(source.name)) as client, open_cache(source.name, settings) as cache:
        crawl = _Crawl(client, cache, source, settings.importing)
        try:
            crawl.survey()
        except LoginRequiredError:
            if not crawl.known:
                raise
            source.withdrawn_threads += map(str, crawl.known)
            source.left_out[PRIVATE_FORUM] += sum(len(entry.post_ids) for entry in cache.entries.values())
            cache.finish(gone=set())
        else:
            yield from crawl.posts()


class _Crawl:
    def __init__(self, client: Client, cache: Cache, source: Source, settings: ImportSettings) -> None:
        self._client, self._cache, self._source, self._settings = client, cache, source, settings
        self._base_url = settings.base_url.rstrip("/") or client.address
        self._categories = Categories(client, settings.public_forums)
        self._listing = Listing(client, self._categories)
        self._mapped: dict[int, bytes] = {}
        self._gone: set[int] = set()
        self.known = cache.entries.keys() | cache.stored_topics(self._base_url)

    def survey(self) -> None:
        """Learn the site's rules, and which topics it has."""
        source, categories, listing = self._source, self._categories, self._listing
        facts = site_facts(self._client, source.notes)
        self._site = Site(self._base_url, censor_of_site(source.name, facts.censored_regexp))
        categories.learn(facts.categories)
        listing.read(self._unlisted())
        for name in categories.unknown_names():
            if not self.known:
                raise naming_error(source.name, categories.forums, f'no forum is called "{name}"')
            source.notes.append(f'Guests no longer see a category called "{name}".')  # its topics must go
        are_counted = all(category.topic_count is not None for category in categories.known.values())
        if listing.is_cut or listing.shortfall({}) or not are_counted:
            self._mapped = sitemap(self._client)
        self._rules = digest([self._base_url, facts.censored_regexp])
        self._open_categories = digest(sorted(categories.public))
        self._newest = max(listing.topics.keys() | self.known, default=0)

    def posts(self) -> Iterator[Post]:
        listed = self._listing.topics
        open_topics = {key for key, topic in listed.items() if not self._categories.why_hidden(topic)}
        due = self._due_for_recheck()
        # A topic that has left the list is asked for too: paging can skip one while another is deleted.
        for topic_id in sorted(open_topics | self.known):
            entry, posts = self._cache.entries.get(topic_id), None
            if entry and entry.listing == self._listing_digest(topic_id, entry) and topic_id not in due:
                posts = self._cache.posts(topic_id)
            if entry and posts is not None:
                self._report(entry)
            yield from (self._fetch(topic_id) or ()) if posts is None else posts
        for topic_id in sorted(self._mapped.keys() - listed.keys() - self.known):
            yield from self._try(topic_id) or ()
        if not self._mapped:
            yield from self._missing_topics()
        self._cache.finish(self._gone)

    def _missing_topics(self) -> Iterator[Post]:
        """With no sitemap, the only way to a topic with a muted tag is to try the ids between the others."""
        listing, descriptions = self._listing, self._categories.descriptions()
        missing = listing.shortfall(self._unlisted())
        for topic_id in range(self._newest + _IDS_PAST_THE_NEWEST, 0, -1):
            if not (listing.is_cut or +missing):
                return
            if topic_id in listing.topics or topic_id in self.known:
                continue
            if (posts := self._try(topic_id)) is not None:
                missing[self._cache.entries[topic_id].unlisted_in or 0] -= str(topic_id) not in descriptions
                yield from posts

    def _unlisted(self) -> dict[int, int]:
        """The category of each topic that we have, though no list shows it."""
        entries = self._cache.entries
        return {topic: each for topic in entries.keys() - self._gone if (each := entries[topic].unlisted_in)}

    def _try(self, topic_id: int) -> list[Post] | None:
        """For a topic that is neither listed nor stored. A refusal holds until something changes."""
        state = digest([self._mapped.get(topic_id), self._open_categories])
        if self._cache.refused.get(topic_id) == state:
            return None
        posts = self._fetch(topic_id)
        if topic_id in self._gone and (topic_id < self._newest or topic_id in self._mapped):
            self._cache.keep_refusal(topic_id, state)
        return posts

    def _listing_digest(self, topic_id: int, entry: Entry) -> bytes:
        listed = self._listing.topics.get(topic_id)
        forum = self._categories.public.get(str(listed.category_id if listed else entry.unlisted_in))
        return digest([listed or self._mapped.get(topic_id), forum, self._rules])

    def _due_for_recheck(self) -> set[int]:
        """None stays unread beyond `recheck_hours`, and each refresh takes its share of the work."""
        entries, listed, now = self._cache.entries, self._listing.topics, time.time()
        period = 3600 * self._settings.recheck_hours
        stored = [topic for topic in entries if topic not in self._cache.unstored]
        active = sorted(
            (topic for topic in stored if topic in listed), key=lambda topic: listed[topic].bumped_at or ""
        )[-RECHECKED_TOPICS:]
        unread = sorted(set(stored) - set(active), key=lambda topic: entries[topic].fetched_at)
        since_last_refresh = now - max((entry.fetched_at for entry in entries.values()), default=now)
        share = max(RECHECKED_TOPICS, math.ceil(len(stored) * since_last_refresh / period))
        overdue = (topic for topic, entry in entries.items() if not 0 <= now - entry.fetched_at < period)
        return {*active, *unread[:share], *overdue}

    def _fetch(self, topic_id: int) -> list[Post] | None:
        """The topic's public posts, or None if guests do not have it."""
        try:
            topic = self._client.get(f"/t/{topic_id}.json", WholeTopic)
            if topic.category_id not in self._categories.known:
                self._categories.complete([topic.category_id])
            is_hidden = topic.id != topic_id or bool(self._categories.why_hidden(topic))
            messages = [] if is_hidden else all_messages(self._client, topic)
        except RefusedError:
            is_hidden = True
        except StatusError as error:
            self._accept_absence(topic_id, error)
            return None
        if is_hidden:
            self._gone.add(topic_id)
            self._source.withdrawn_threads.append(str(topic_id))
            return None
        topic.private_replies = None  # the site has already left them out
        places, forum = Places(), self._categories.public.get(str(topic.category_id))
        for message in messages:
            places.add(message, topic)
        results = [to_post(message, topic, places, forum, self._site) for message in messages]
        posts = [result for result in results if isinstance(result, Post)]
        post_ids, former = [post.post_id for post in posts], self._cache.entries.get(topic_id)
        ever_seen = {str(message.id) for message in messages}
        ever_seen.update(*((former.post_ids, former.withdrawn) if former else ()))
        entry = Entry(
            b"",
            content_digest(posts),
            time.time(),
            post_ids,
            [result for result in results if isinstance(result, str)],
            sorted(ever_seen.difference(post_ids)),
            None if topic_id in self._listing.topics else topic.category_id,
        )
        entry.listing = self._listing_digest(topic_id, entry)
        self._cache.keep(topic_id, entry, posts)
        self._report(entry)
        return posts

    def _accept_absence(self, topic_id: int, error: StatusError) -> None:
        """Old versions refuse as a proxy does. So the lists must agree, and the site still answer."""
        is_listed = topic_id in self._listing.topics or topic_id in self._mapped
        if error.status not in NOT_FOR_GUESTS or is_listed:
            raise error
        if topic_id in self.known:
            self._client.get_bytes("/latest.json?page=0")
            self._gone.add(topic_id)

    def _report(self, entry: Entry) -> None:
        self._source.left_out.update(entry.left_out)
        self._source.withdrawn += entry.withdrawn
