"""A ConvoKit corpus: a folder with utterances.jsonl, and titles in conversations.json."""

import html
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.dates import parse_date
from threadseek.forum.importers.io.files import named_file, open_bytes, read_lines
from threadseek.forum.importers.io.rows import json_rows
from threadseek.forum.importers.markup.text import LimitError, Text
from threadseek.forum.importers.reddit import DELETED, REDDIT, is_gone, reddit_text
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings

EARLIEST_TIME = 1e8  # a smaller timestamp only numbers the utterances
FORMER_KEYS = {"reply-to": "reply_to", "user": "speaker", "root": "conversation_id"}


class Utterance(msgspec.Struct):
    id: str | int
    conversation_id: str | int
    text: str | None = None
    speaker: str | int | None = None
    reply_to: str | int | None = None
    timestamp: float | str | None = None
    meta: dict[str, Any] | None = None


class Conversation(msgspec.Struct, gc=False):
    """Older corpora put the title at the top, newer ones under "meta"."""

    title: Any = None
    meta: "Conversation | None" = None


def recognises(candidate: Candidate) -> bool:
    return "text" in candidate.json_keys and bool(candidate.json_keys & {"conversationid", "root"})


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    path = Path(location)
    utterances = named_file(path, "utterances.jsonl") if path.is_dir() else path
    if not utterances:
        raise InputError(path, "a ConvoKit corpus needs its utterances.jsonl")
    source = Source(location, "convokit", whole_site=False)
    source.posts = _posts(utterances, source, settings.importing.base_url.rstrip("/"))
    return source


def _posts(path: Path, source: Source, base_url: str) -> Iterator[Post]:
    titles = _titles(named_file(path.parent, "conversations.json"))
    for number, row in json_rows(path, read_lines(path)):
        try:
            utterance = msgspec.convert(
                {FORMER_KEYS.get(key, key): value for key, value in row.items()}, Utterance
            )
            if is_gone(utterance.text):
                source.left_out["deleted or removed"] += 1
                source.withdrawn.append(str(utterance.id))
            else:
                yield _post(utterance, titles, base_url)
        except LimitError as error:
            source.left_out[error.reason] += 1
        except ValueError as error:
            raise InputError(path, f"not a ConvoKit utterance ({error})", number) from error


def _post(utterance: Utterance, titles: dict[str, str], base_url: str) -> Post:
    meta = utterance.meta or {}
    subreddit, link = (
        value if isinstance(value := meta.get(key), str) else None for key in ("subreddit", "permalink")
    )
    if link and "://" not in link:
        link = (base_url or REDDIT) + link if base_url or subreddit else None
    thread_id = str(utterance.conversation_id)
    text = reddit_text(utterance.text or "") if subreddit else Text(utterance.text or "")
    speaker = None if utterance.speaker in (None, "", DELETED) else str(utterance.speaker)
    opens = utterance.reply_to in (None, "")
    return Post(
        thread_id=thread_id,
        post_id=str(utterance.id),
        body=text.body,
        formatting=text.formatting,
        title=titles.get(thread_id) if opens else None,
        author_id=speaker,
        author_name=speaker,
        created_at=_date(utterance.timestamp),
        parent_id=None if opens else str(utterance.reply_to),
        forum=subreddit,
        url=link or None,
    )


def _date(timestamp: float | str | None) -> str | None:
    """ConvoKit leaves the field's meaning to each corpus, so what is no date is no error."""
    with suppress(ValueError):
        if timestamp is None or float(timestamp) < EARLIEST_TIME:
            return None
    with suppress(ValueError):
        return parse_date(str(timestamp))
    return None


def _titles(path: Path | None) -> dict[str, str]:
    if path is None:
        return {}
    try:
        with open_bytes(path) as file:
            conversations = msgspec.json.decode(file.read(), type=dict[str, Conversation])
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not ConvoKit's conversations ({error})") from error
    titles = ((id_, (conversation.meta or conversation).title) for id_, conversation in conversations.items())
    return {id_: html.unescape(title) for id_, title in titles if isinstance(title, str) and title}
