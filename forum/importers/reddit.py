"""Reddit, as Pushshift's files of submissions and of comments."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.dates import from_unix_time
from threadseek.forum.importers.io.files import read_lines
from threadseek.forum.importers.io.rows import json_rows
from threadseek.forum.importers.markup.markdown import markdown_to_text
from threadseek.forum.importers.markup.text import LimitError, Text, joined
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings

REDDIT = "https://www.reddit.com"
DELETED = "[deleted]"
GONE = re.compile(r"\[ ?(deleted|removed)( by [\w ]+?)? ?\]", re.IGNORECASE)
CLOSED_SUBREDDITS = ("private", "gold_only", "employees_only")
# Comments and submissions are numbered apart. Only comments up to 2007 have ids that submissions also have.
EARLY_COMMENT = re.compile(r"c[0-9a-z]{2,5}")


class Revisit(msgspec.Struct):
    """What the dump's makers saw when they fetched the post again. Its text stays as it first was."""

    was_deleted_later: bool | None = None
    was_initially_deleted: bool | None = None
    removal_type: str | None = None


class Item(msgspec.Struct):
    """A submission has a title, a comment a link_id."""

    id: str | int
    created_utc: float | str | None = None
    author: str | None = None
    subreddit: str | None = None
    subreddit_type: str | None = None
    removed_by_category: str | None = None
    permalink: str | None = None
    title: str | None = None
    selftext: str | None = None
    url: str | None = None
    is_self: bool | None = None
    link_id: str | None = None
    parent_id: str | int | None = None
    body: str | None = None
    revisit: Revisit | None = msgspec.field(default=None, name="_meta")


def recognises(candidate: Candidate) -> bool:
    keys = candidate.json_keys
    return "linkid" in keys or "selftext" in keys or {"subreddit", "createdutc"} <= keys


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    source = Source(location, "reddit", whole_site=False)
    source.posts = _posts(Path(location), source, settings.importing.base_url.rstrip("/") or REDDIT)
    return source


def is_gone(text: str | None) -> bool:
    return bool(text and GONE.fullmatch(text.strip()))


def reddit_text(markdown: str) -> Text:
    """Reddit's API escapes <, > and & once more than Markdown does."""
    return markdown_to_text(markdown.replace("&gt;", ">").replace("&lt;", "<").replace("&amp;", "&"))


def _posts(path: Path, source: Source, base_url: str) -> Iterator[Post]:
    for number, row in json_rows(path, read_lines(path)):
        try:
            item = msgspec.convert(row, Item)
            if item.title is None and not item.link_id:
                raise ValueError("it has neither a title nor a link_id")
            post_id = _post_id(f"t1_{item.id}" if item.link_id else f"t3_{item.id}")
            if reason := _reason_to_hide(item):
                source.left_out[reason] += 1
                source.withdrawn.append(post_id)
            else:
                yield _post(item, post_id, base_url)
        except LimitError as error:
            source.left_out[error.reason] += 1
        except (ValueError, OverflowError, OSError) as error:
            raise InputError(path, f"not a Reddit submission or comment ({error})", number) from error


def _reason_to_hide(item: Item) -> str | None:
    if item.subreddit_type in CLOSED_SUBREDDITS:
        return "private subreddit"
    revisit = item.revisit or Revisit()
    marked = (item.removed_by_category or revisit.removal_type) and not revisit.was_initially_deleted
    if marked or revisit.was_deleted_later or any(map(is_gone, (item.body, item.selftext, item.title))):
        return "deleted or removed"
    return None


def _post(item: Item, post_id: str, base_url: str) -> Post:
    thread_id = _post_id(item.link_id) if item.link_id else post_id
    text = reddit_text(item.body or item.selftext or "")
    if item.url and not item.is_self and f"/comments/{thread_id}/" not in item.url:
        text = joined([Text(html.unescape(item.url)), text])
    path = f"/comments/{thread_id}/" + (f"_/{item.id}/" if item.link_id else "")
    path = item.permalink or (f"/r/{item.subreddit}{path}" if item.subreddit else path)
    author = None if item.author == DELETED else item.author or None
    return Post(
        thread_id=thread_id,
        post_id=post_id,
        body=text.body,
        formatting=text.formatting,
        title=html.unescape(item.title) if item.title and not item.link_id else None,
        author_id=author,
        author_name=author,
        created_at=from_unix_time(float(item.created_utc)) if item.created_utc else None,
        parent_id=_post_id(item.parent_id) if isinstance(item.parent_id, str) and item.parent_id else None,
        forum=item.subreddit,
        url=path if "://" in path else base_url + path,
    )


def _post_id(fullname: str) -> str:
    if fullname.startswith("t1_") and not EARLY_COMMENT.fullmatch(fullname[3:]):
        return fullname[3:]
    return fullname.removeprefix("t3_")
