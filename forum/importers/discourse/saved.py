"""JSON saved from Discourse: topics, posts, lists of either, and the categories; a document or one a line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse.posts import (
    Category,
    Message,
    Places,
    Topic,
    as_forums,
    to_post,
    why_topic_is_hidden,
)
from threadseek.forum.importers.guest_access import leave_post_out, public_forums
from threadseek.forum.importers.io.files import MAX_LINE_CHARACTERS, read_lines
from threadseek.forum.importers.source import Source
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings

Record = Message | Topic | Category

_LISTS: dict[str, type[Record]] = {
    "posts": Message,
    "latest_posts": Message,
    "topics": Topic,
    "categories": Category,
}
_WRAPPERS = ("post_stream", "topic_list", "category_list")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def saved_posts(files: list[Path], source: Source, settings: ImportSettings) -> Iterator[Post]:
    """Reads the files twice, as a reply may come before its parent, its topic or its category."""
    topics: dict[int, Topic] = {}
    categories: list[Category] = []
    places = Places()
    for record in _records(files, settings.text_encoding):
        if isinstance(record, Category):
            categories.append(record)
        elif isinstance(record, Topic):
            topics[record.id] = record
        else:
            places.add(record)
            _learn_topic(topics.setdefault(record.topic_id, Topic(record.topic_id)), record)
    forums = as_forums(categories)
    if forums:
        public = public_forums(source.name, forums, settings.public_forums)
    else:  # nothing names or closes a category, unless the owner does so by id
        public = {name.strip(): "" for name in settings.public_forums}
        if not all(map(str.isdecimal, public)):
            raise InputError(
                source.name,
                "it names no categories; give ids in import.public_forums, or save /site.json beside it",
            )
    base_url, found = settings.base_url.rstrip("/"), False
    for message in _records(files, settings.text_encoding):
        if isinstance(message, Message):
            topic, found = topics[message.topic_id], True
            category = str(topic.category_id)
            is_open = category in public or not (category in forums or settings.public_forums)
            if not topic.title and message.post_number == 1 and topic.slug:
                topic.title = topic.slug.replace("-", " ").capitalize()
            post = why_topic_is_hidden(topic, is_open) or to_post(
                message, topic, places, public.get(category) or None, base_url
            )
            if isinstance(post, str):
                leave_post_out(source, str(message.id), post)
            else:
                yield post
    if not found:
        raise InputError(source.name, "it holds no posts; save /t/ID.json, or import the site's address")


def _learn_topic(topic: Topic, message: Message) -> None:
    topic.title, topic.slug = topic.title or message.topic_title, topic.slug or message.topic_slug
    if message.category_id is None:  # only private messages lack a category
        topic.archetype = "private_message"
    elif isinstance(message.category_id, int):
        topic.category_id = topic.category_id or message.category_id


def _records(files: list[Path], encoding: str) -> Iterator[Record]:
    for file in files:
        for line, document in _documents(file, encoding):
            try:
                for member in document if isinstance(document, list) else [document]:
                    if isinstance(member, dict):
                        yield from _records_of(member)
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
