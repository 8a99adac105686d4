"""XenForo 2. We know the schema second-hand, so its rules can close a forum but never open one."""

import re
from collections.abc import Iterator

from threadseek.forum.importers.guest_access import Forum
from threadseek.forum.importers.markup.bbcode import bbcode_to_text
from threadseek.forum.importers.markup.extras import Files
from threadseek.forum.importers.markup.text import Text
from threadseek.forum.importers.sql.board import (
    MOVED,
    Board,
    Platform,
    PostRow,
    ThreadRow,
    member,
    unless_visible,
)
from threadseek.forum.importers.sql.censors import xenforo_censor
from threadseek.forum.importers.sql.custom_tags import HidingTags, xenforo_hiding_tags
from threadseek.forum.importers.sql.extras import xenforo_files, xenforo_polls
from threadseek.forum.importers.sql.tables import Tables

_GUESTS, _REGISTERED = "1", "2"  # their permission combinations
_REFUSED = re.compile(r'"(view|viewOthers|viewContent)"(?:: ?false|;b:0)')  # in JSON, or serialised by PHP


def _read(tables: Tables, as_member: bool) -> Board:
    ours = _REGISTERED if as_member else _GUESTS
    hiding_tags = HidingTags(xenforo_hiding_tags(tables))
    nodes = list(tables.rows("node", "node_id parent_node_id title node_type_id"))
    options = tables.optional_lookup("option", "option_id option_value")
    refused = {
        node: _REFUSED.findall(rights)
        for combination, kind, node, rights in tables.optional_rows(
            "permission_cache_content", "permission_combination_id content_type content_id cache_value"
        )
        if combination == ours and kind == "node"
    }
    forums = {}
    for node, parent, title, kind in nodes:
        closed = bool(refused.get(node)) if kind == "Forum" else "view" in refused.get(node, ())
        forums[node] = Forum(title, None if parent == "0" else parent, not closed, kind == "Forum")
    return Board(
        forums,
        _threads(tables),
        _posts(tables),
        options.get("boardUrl", ""),
        xenforo_censor(tables.database.name, options),
        hiding_tags,
        doubt="XenForo's permissions cannot be read for certain",
    )


def _threads(tables: Tables) -> Iterator[ThreadRow]:
    polls = xenforo_polls(tables)
    solutions = tables.optional_lookup("thread_question", "thread_id solution_post_id")
    columns = "thread_id node_id title first_post_id discussion_type discussion_state"
    for thread, node, title, first_post, kind, state in tables.rows("thread", columns):
        hidden = MOVED if kind == "redirect" else unless_visible(state, "deleted", "visible")
        yield ThreadRow(thread, node, title, first_post, hidden, polls.get(thread), solutions.get(thread, ""))


def _posts(tables: Tables) -> Iterator[PostRow]:
    files = xenforo_files(tables)
    columns = "post_id thread_id user_id username post_date message message_state"
    for post, thread, user, name, seconds, message, state in tables.rows("post", columns):
        hidden = unless_visible(state, "deleted", "visible")
        yield PostRow(post, thread, member(user), name, seconds, hidden, message, _text, files.get(post, ()))


def _text(stored: str, files: Files) -> Text:
    return bbcode_to_text(stored, files=files)


# The form with index.php works whether or not the site has friendly URLs.
XENFORO = Platform(
    "xenforo", "post", "post_id thread_id message_state", "thread", "index.php?posts/{0}/", _read
)
