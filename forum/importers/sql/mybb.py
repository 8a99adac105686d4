"""MyBB 1.8."""

from collections.abc import Iterator

from threadseek.forum.errors import InputError
from threadseek.forum.importers.guest_access import UNSEARCHABLE, Forum, lineage
from threadseek.forum.importers.markup.bbcode import with_characters
from threadseek.forum.importers.markup.html import html_to_text
from threadseek.forum.importers.sql.board import (
    MOVED,
    Board,
    Platform,
    PostRow,
    ThreadRow,
    member,
    typed_text,
    unless_visible,
)
from threadseek.forum.importers.sql.censors import mybb_censor
from threadseek.forum.importers.sql.custom_tags import HidingTags, mybb_hiding_tags
from threadseek.forum.importers.sql.extras import mybb_files, mybb_polls
from threadseek.forum.importers.sql.tables import CUT_SHORT, Tables

_GUESTS, _REGISTERED = "1", "2"
_SOFT_DELETED = "-1"


def _read(tables: Tables, as_member: bool) -> Board:
    ours = _REGISTERED if as_member else _GUESTS
    censor = mybb_censor(tables)
    rules = {
        forum_id: rights == ["1", "1", "0"]
        for forum_id, group, *rights in tables.rows(
            "forumpermissions", "fid gid canview canviewthreads canonlyviewownthreads"
        )
        if group == ours
    }
    searching = tables.optional_rows("forumpermissions", "fid gid cansearch")
    unsearchable = {forum_id for forum_id, group, right in searching if group == ours and right != "1"}
    rows = list(tables.rows("forums", "fid pid name type active password"))
    hiding_tags = HidingTags(mybb_hiding_tags(tables))
    settings = tables.lookup("settings", "name value")
    groups = {group: rights for group, *rights in tables.rows("usergroups", "gid canview canviewthreads")}
    if ours not in groups and tables.may_be_cut("usergroups"):
        raise InputError(tables.database.name, CUT_SHORT)
    may_enter, may_read = (right == "1" for right in groups.get(ours, "00"))
    may_enter &= as_member or settings.get("forcelogin") != "1"
    parents = {forum_id: None if parent == "0" else parent for forum_id, parent, *_ in rows}
    forums = {}
    for forum_id, _, name, kind, active, password in rows:
        nearest = next((above for above in lineage(forum_id, parents) if above in rules), "")
        readable = may_enter and rules.get(nearest, may_read) and active == "1" and not password
        excluded = UNSEARCHABLE if nearest in unsearchable else None
        forums[forum_id] = Forum(html_to_text(name).body, parents[forum_id], readable, kind != "c", excluded)
    return Board(
        forums,
        _threads(tables),
        _posts(tables),
        settings.get("bburl", ""),
        censor,
        hiding_tags,
        searchable=tables.optional_lookup("usergroups", "gid cansearch").get(ours, "1") == "1",
        doubt="the board is closed" if settings.get("boardclosed") == "1" else None,
    )


def _threads(tables: Tables) -> Iterator[ThreadRow]:
    polls = mybb_polls(tables)
    columns = "tid fid subject firstpost closed visible"
    for thread, forum_id, title, first_post, closed, state in tables.rows("threads", columns):
        hidden = MOVED if closed.startswith("moved") else unless_visible(state, _SOFT_DELETED)
        yield ThreadRow(thread, forum_id, with_characters(title), first_post, hidden, polls.get(thread))


def _posts(tables: Tables) -> Iterator[PostRow]:
    names = tables.optional_lookup("users", "uid username")
    columns = "pid tid uid username dateline message visible replyto"
    files = mybb_files(tables)
    for post, thread, user, name, seconds, message, state, parent in tables.rows("posts", columns):
        hidden, name = unless_visible(state, _SOFT_DELETED), names.get(user, name)
        yield PostRow(
            post,
            thread,
            member(user),
            name,
            seconds,
            hidden,
            message,
            typed_text,
            files.get(post, ()),
            parent,
        )


MYBB = Platform("mybb", "posts", "pid tid message", "threads", "showthread.php?pid={0}#pid{0}", _read)
