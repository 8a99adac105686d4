"""Attached files and polls, which each platform keeps in tables of their own. All of these are optional."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from threadseek.forum.importers.markup.bbcode import unescaped
from threadseek.forum.importers.sql.tables import Row, Tables


class File(NamedTuple):
    key: str  # what a tag in the post calls it; empty if that is its name
    name: str
    path: str  # below the board's address
    comment: str = ""


class Poll(NamedTuple):
    """In the markup of the board's posts."""

    question: str
    options: Sequence[str]


def phpbb_files(tables: Tables) -> dict[str, list[File]]:
    """Those of private messages are in the same table, under numbers that posts have too."""
    columns = "post_msg_id attach_id real_filename attach_comment in_message is_orphan"
    return _by_post(
        (post, File("", unescaped(name), f"download/file.php?id={number}", unescaped(comment)))
        for post, number, name, comment, *unseen in tables.optional_rows("attachments", columns)
        if unseen == ["0", "0"]
    )


def mybb_files(tables: Tables) -> dict[str, list[File]]:
    return _by_post(
        (post, File(number, name, f"attachment.php?aid={number}"))
        for post, number, name, visible in tables.optional_rows("attachments", "pid aid filename visible")
        if visible == "1"
    )


def smf_files(tables: Tables) -> dict[str, list[File]]:
    """The other types are thumbnails and avatars."""
    columns = "id_msg id_attach filename attachment_type approved"
    return _by_post(
        (post, File(number, unescaped(name), f"index.php?action=dlattach;topic={{thread}}.0;attach={number}"))
        for post, number, name, kind, approved in tables.optional_rows("attachments", columns)
        if (kind, approved) == ("0", "1")
    )


def vbulletin_files(tables: Tables) -> dict[str, list[File]]:
    """Version 4 keeps the files of albums and blogs in the same table."""
    rows: list[Row] = list(tables.optional_rows("attachment", "postid attachmentid filename visible"))
    of_posts = tables.optional_lookup("contenttype", "class contenttypeid").get("Post")
    columns = "contenttypeid contentid attachmentid filename state"
    rows += [row for kind, *row in tables.optional_rows("attachment", columns) if kind == of_posts]
    return _by_post(
        (post, File(number, unescaped(name), f"attachment.php?attachmentid={number}"))
        for post, number, name, state in rows
        if state in ("1", "visible")
    )


def xenforo_files(tables: Tables) -> dict[str, list[File]]:
    rows = list(tables.optional_rows("attachment", "content_id attachment_id data_id content_type"))
    names = tables.optional_lookup("attachment_data", "data_id filename")
    return _by_post(
        (post, File(number, names[data], f"index.php?attachments/{number}/"))
        for post, number, data, kind in rows
        if kind == "post" and data in names
    )


def _by_post(files: Iterable[tuple[str, File]]) -> dict[str, list[File]]:
    grouped = defaultdict(list)
    for post, file in files:
        grouped[post].append(file)
    return grouped


def phpbb_poll_options(tables: Tables) -> dict[str, list[str]]:
    """By topic, whose row holds the question."""
    return _options(tables, "poll_options", "topic_id poll_option_id poll_option_text")


def mybb_polls(tables: Tables) -> dict[str, Poll]:
    """By thread."""
    rows = tables.optional_rows("polls", "tid question options")
    return {thread: Poll(question, options.split("||~|~||")) for thread, question, options in rows}


def smf_polls(tables: Tables) -> dict[str, Poll]:
    """By their own ids."""
    options = _options(tables, "poll_choices", "id_poll id_choice label")
    rows = tables.optional_rows("polls", "id_poll question")
    return {poll: Poll(question, options.get(poll, ())) for poll, question in rows}


def vbulletin_polls(tables: Tables) -> dict[str, Poll]:
    """By their own ids."""
    rows = tables.optional_rows("poll", "pollid question options")
    return {poll: Poll(unescaped(question), options.split("|||")) for poll, question, options in rows}


def xenforo_polls(tables: Tables) -> dict[str, Poll]:
    """By thread."""
    rows = list(tables.optional_rows("poll", "content_id poll_id question content_type"))
    options = _options(tables, "poll_response", "poll_id poll_response_id response")
    return {
        thread: Poll(question, options.get(poll, ()))
        for thread, poll, question, kind in rows
        if kind == "thread"
    }


def _options(tables: Tables, table: str, poll_number_and_text: str) -> dict[str, list[str]]:
    options = defaultdict(list)
    rows = tables.optional_rows(table, poll_number_and_text)
    for poll, _, text in sorted(rows, key=lambda row: (len(row[1]), row[1])):
        options[poll].append(text)
    return options
