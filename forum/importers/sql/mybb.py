"""MyBB 1.8."""

from collections.abc import Iterator
from functools import partial

from threadseek.forum.importers.guest_access import Forum, lineage
from threadseek.forum.importers.markup.bbcode import bbcode_to_text, with_characters
from threadseek.forum.importers.markup.html import html_to_text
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

_GUESTS = "1"
_SOFT_DELETED = "-1"


def _read(tables: Tables) -> Board:
    rules = {
        forum_id: rights == ["1", "1", "0"]
        for forum_id, group, *rights in tables.rows(
            "forumpermissions", "fid gid canview canviewthreads canonlyviewownthreads"
        )
        if group == _GUESTS
    }
    rows = list(tables.rows("forums", "fid pid name type active password"))
    settings = tables.lookup("settings", "name value")
    groups = {group: rights for group, *rights in tables.rows("usergroups", "gid canview canviewthreads")}
    may_enter, may_read = (right == "1" for right in groups.get(_GUESTS, "00"))
    may_enter &= settings.get("forcelogin") != "1"
    parents = {forum_id: None if parent == "0" else parent for forum_id, parent, *_ in rows}
    forums = {}
    for forum_id, _, name, kind, active, password in rows:
        nearest_rule = next(
            (rules[above] for above in lineage(forum_id, parents) if above in rules), may_read
        )
        readable = may_enter and nearest_rule and active == "1" and not password
        forums[forum_id] = Forum(html_to_text(name).body, parents[forum_id], readable, kind != "c")
    doubt = "the board is closed" if settings.get("boardclosed") == "1" else None
    return Board(forums, _threads(tables), _posts(tables), settings.get("bburl", ""), doubt)


def _threads(tables: Tables) -> Iterator[ThreadRow]:
    columns = "tid fid subject firstpost closed visible"
    for thread, forum_id, title, first_post, closed, state in tables.rows("threads", columns):
        hidden = MOVED if closed.startswith("moved") else unless_visible(state, _SOFT_DELETED)
        yield ThreadRow(thread, forum_id, with_characters(title), first_post, hidden)


def _posts(tables: Tables) -> Iterator[PostRow]:
    names = tables.optional_lookup("users", "uid username")
    columns = "pid tid uid username dateline message visible replyto"
    for post, thread, user, name, seconds, message, state, parent in tables.rows("posts", columns):
        hidden, text = unless_visible(state, _SOFT_DELETED), partial(bbcode_to_text, message, with_characters)
        yield PostRow(post, thread, member(user), names.get(user, name), seconds, hidden, text, parent)


MYBB = Platform("mybb", "posts", "pid tid message", "threads", "showthread.php?pid={0}#pid{0}", _read)
