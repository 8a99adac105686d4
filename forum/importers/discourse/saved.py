"""JSON saved from Discourse: topics, posts, lists of either, and the categories; a document or one a line."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse.posts import (
    Category,
    Message,
    Places,
    Site,
    Topic,
    as_forums,
    to_post,
    why_topic_is_hidden,
)
from threadseek.forum.importers.discourse.watched_words import censor_of_site
from threadseek.forum.importers.guest_access import leave_post_out, private_unless_vouched, public_forums
from threadseek.forum.importers.io.files import MAX_LINE_CHARACTERS, read_lines
from threadseek.forum.importers.source import Source
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings

UNKNOWN_CATEGORY = "its category may be private"

Record = Message | Topic | Category

_LISTS: dict[str, type[Record]] = {
    "posts": Message,
    "latest_posts": Message,
    "topics": Topic,
    "categories": Category,
}
_WRAPPERS = ("post_stream", "topic_list", "category_list")
# What Discourse sets only for someone who is logged in.
_MEMBERS_FLAGS = (
    "yours", "can_act", "can_edit", "can_delete", "can_recover", "can_wiki", "can_create_post", "bookmarked",
    "can_create_topic", "can_flag_topic", "can_reply_as_new_topic", "last_read_post_number",
    "read_restricted",
)  # fmt: skip
_NESTED = ("details", "actions_summary", *_WRAPPERS, *_LISTS)
_LASTING_FIELDS = ("deleted_at", "user_id", "is_shared_draft", "destination_category_id", "private_replies")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def saved_posts(files: list[Path], source: Source, settings: ImportSettings) -> Iterator[Post]:
    """Reads the files twice, as a reply may come before its parent, its topic or its category."""
    survey = _Survey(files, settings.text_encoding)
    if not survey.messages:
        raise InputError(source.name, "it holds no posts; save /t/ID.json, or import the site's address")
    doubt = "the files were saved by a member, and do not show whether the site requires login"
    posts = _posts(files, survey, source, settings)
    yield from private_unless_vouched(source, posts, settings, doubt if survey.by_member else None)
    if source.left_out[UNKNOWN_CATEGORY]:
        source.notes.append(
            "A saved topic does not say whether its category is restricted. Save it logged out, or put its "
            "/t/ID.json and the site's /site.json in the folder, or name the public categories' ids with "
            "--public-forum."
        )


class _Survey:
    """All but the posts' text."""

    def __init__(self, files: list[Path], encoding: str) -> None:
        self.topics: dict[int, Topic] = {}
        self.categories: list[Category] = []
        self.seen_in: defaultdict[int, set[str]] = defaultdict(set)  # a topic may have moved between savings
        self.messages: list[Message] = []
        self.by_member = self.has_all_categories = False
        self.censored_regexp: object = None
        for document, records in _records(files, encoding):
            self.by_member = self.by_member or _shows_a_member(document)
            self.has_all_categories |= bool(document.get("categories")) and not document.get(
                "lazy_load_categories"
            )
            self.censored_regexp = document.get("censored_regexp") or self.censored_regexp
            for record in records:
                self._add(record)
        for message in self.messages:
            _learn_topic(self.topics.setdefault(message.topic_id, Topic(message.topic_id)), message)

    def _add(self, record: Record) -> None:
        if isinstance(record, Category):
            self.categories.append(record)
            return
        if isinstance(record.category_id, int):
            topic_id = record.topic_id if isinstance(record, Message) else record.id
            self.seen_in[topic_id].add(str(record.category_id))
        if isinstance(record, Message):
            record.cooked = None
            self.messages.append(record)
        else:  # a list says less of a topic than its own file, and the files come in any order
            known = self.topics.get(record.id, record)
            self.topics[record.id] = msgspec.structs.replace(
                record,
                visible=record.visible and known.visible,
                archetype=record.archetype if known.archetype == "regular" else known.archetype,
                **{field: getattr(record, field) or getattr(known, field) for field in _LASTING_FIELDS},
            )


def _shows_a_member(document: dict[str, object]) -> bool:
    level = [document]
    while level:
        if any(each.get(flag) for each in level for flag in _MEMBERS_FLAGS):
            return True
        nested = (each.get(key) for each in level for key in _NESTED)
        members = (member for each in nested for member in (each if isinstance(each, list) else [each]))
        level = [member for member in members if isinstance(member, dict)]
    return False


def _posts(files: list[Path], survey: _Survey, source: Source, settings: ImportSettings) -> Iterator[Post]:
    forums = as_forums(survey.categories)
    if forums:
        public = public_forums(source.name, forums, settings.public_forums)
    else:  # nothing names or closes a category, unless the owner does so by id
        public = {name.strip(): "" for name in settings.public_forums}
        if not all(map(str.isdecimal, public)):
            raise InputError(
                source.name,
                "it names no categories; give ids in import.public_forums, or save /site.json beside it",
            )
    hidden = {}
    for topic in survey.topics.values():
        seen_in = survey.seen_in[topic.id]
        judged = {each for each in seen_in if each in forums or settings.public_forums}
        hidden[topic.id] = why_topic_is_hidden(topic, judged <= public.keys())
        is_strict = survey.by_member or settings.public_forums or (survey.has_all_categories and seen_in)
        if hidden[topic.id]:
            source.withdrawn_threads.append(str(topic.id))
        elif is_strict and not (seen_in and judged == seen_in):
            hidden[topic.id] = UNKNOWN_CATEGORY
    places = Places()
    for message in survey.messages:
        places.add(message, survey.topics[message.topic_id])
    site = Site(settings.base_url.rstrip("/"), censor_of_site(source.name, survey.censored_regexp))
    for _, records in _records(files, settings.text_encoding):
        for message in (record for record in records if isinstance(record, Message)):
            topic = survey.topics[message.topic_id]
            if not topic.title and message.post_number == 1 and topic.slug:
                topic.title = topic.slug.replace("-", " ").capitalize()
            forum = public.get(str(topic.category_id)) or None
            post = hidden[topic.id] or to_post(message, topic, places, forum, site)
            if post == UNKNOWN_CATEGORY:
                source.left_out[UNKNOWN_CATEGORY] += 1
            elif isinstance(post, str):
                leave_post_out(source, str(message.id), post)
            else:
                yield post


def _learn_topic(topic: Topic, message: Message) -> None:
    topic.title, topic.slug = topic.title or message.topic_title, topic.slug or message.topic_slug
    if message.post_number == 1 and topic.user_id is None:
        topic.user_id = message.user_id
    if message.category_id is None:  # only private messages lack a category
        topic.archetype = "private_message"
    elif isinstance(message.category_id, int):
        topic.category_id = topic.category_id or message.category_id


def _records(files: list[Path], encoding: str) -> Iterator[tuple[dict[str, object], list[Record]]]:
    for file in files:
        for line, document in _documents(file, encoding):
            try:
                for member in document if isinstance(document, list) else [document]:
                    if isinstance(member, dict):
                        yield member, list(_records_of(member))
            except (msgspec.ValidationError, RecursionError) as error:
                raise InputError(file, f"this is not as Discourse writes it: {error}", line) from error


def _records_of(document: dict[str, object]) -> Iterator[Record]:
    if "post_number" in document:
        yield msgspec.convert(document, Message, strict=False)
        return
    if "post_stream" in document and ("title" in document or "archetype" in document):
        yield msgspec.convert(document, Topic, strict=False)
    for holder in (document, *map(document.get, _WRAPPERS)):
        for key, kind in _LISTS.items():
            if isinstance(holder, dict) and isinstance(members := holder.get(key), list):
                yield from (msgspec.convert(member, kind, strict=False) for member in members)


def _documents(file: Path, encoding: str) -> Iterator[tuple[int, object]]:
    """Each document with its first line. One that does not end on that line takes the rest of the file."""
    lines = enumerate(read_lines(file, encoding), 1)
    for number, line in lines:
        if not line.strip():
            continue
        try:
            document = _decode(line)
        except (ValueError, RecursionError):
            document = _decode_rest(file, number, line, lines)
        yield number, document


def _decode_rest(file: Path, number: int, first: str, lines: Iterator[tuple[int, str]]) -> object:
    parts, size = [first], 0
    for _, line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_LINE_CHARACTERS:
            raise InputError(file, f"no JSON document ends within {MAX_LINE_CHARACTERS:,} characters", number)
    try:
        return _decode("".join(parts))
    except json.JSONDecodeError as error:
        raise InputError(
            file, f"the JSON is malformed or cut short ({error.msg})", number + error.lineno - 1
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(file, "the JSON is nested too deeply, or holds an absurd number", number) from error


def _decode(text: str) -> object:
    document = json.loads(text)
    if _SURROGATE.search(text):  # half a pair could not be stored
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    return document
