"""XenForo 2. We know the schema second-hand, so its rules can close a forum but never open one."""

import re
from collections.abc import Iterator
from functools import partial

from threadseek.forum.importers.guest_access import Forum
from threadseek.forum.importers.markup.bbcode import bbcode_to_text
from threadseek.forum.importers.sql.board import (
    MOVED,
    Board,
    Platform,
    PostRow,
    ThreadRow,
    member,
    unless_visible,
)
from threadseek.forum.importers.sql.tables import Tables

_GUESTS = "1"  # their permission combination
_REFUSED = re.compile(r'"(view|viewOthers|viewContent)"(?:: ?false|;b:0)')  # in JSON, or serialised by PHP


def _read(tables: Tables) -> Board:
    nodes = list(tables.rows("node", "node_id parent_node_id title node_type_id"))
    options = tables.optional_lookup("option", "option_id option_value")
    refused = {
        node: _REFUSED.findall(rights)
        for combination, kind, node, rights in tables.optional_rows(
            "permission_cache_content", "permission_combination_id content_type content_id cache_value"
        )
        if combination == _GUESTS and kind == "node"
    }
    forums = {}
    for node, parent, title, kind in nodes:
        closed = bool(refused.get(node)) if kind == "Forum" else "view" in refused.get(node, ())
        forums[node] = Forum(title, None if parent == "0" else parent, not closed, kind == "Forum")
    doubt = "XenForo's permissions cannot be read for certain"
    return Board(forums, _threads(tables), _posts(tables), options.get("boardUrl", ""), doubt)


def _threads(tables: Tables) -> Iterator[ThreadRow]:
    solutions = tables.optional_lookup("thread_question", "thread_id solution_post_id")
    columns = "thread_id node_id title first_post_id discussion_type discussion_state"
    for thread, node, title, first_post, kind, state in tables.rows("thread", columns):
        hidden = MOVED if kind == "redirect" else unless_visible(state, "deleted", "visible")
        yield ThreadRow(thread, node, title, first_post, hidden, solutions.get(thread, ""))


def _posts(tables: Tables) -> Iterator[PostRow]:
    columns = "post_id thread_id user_id username post_date message message_state"
    for post, thread, user, name, seconds, message, state in tables.rows("post", columns):
        hidden = unless_visible(state, "deleted", "visible")
        yield PostRow(post, thread, member(user), name, seconds, hidden, partial(bbcode_to_text, message))


# The form with index.php works whether or not the site has friendly URLs.
XENFORO = Platform(
    "xenforo", "post", "post_id thread_id message_state", "thread", "index.php?posts/{0}/", _read
)
