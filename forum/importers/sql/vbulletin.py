"""vBulletin 3 and 4. We know the schema second-hand, so its rules can close a forum but never open one."""

from collections.abc import Iterator

from threadseek.forum.importers.guest_access import Forum, lineage
from threadseek.forum.importers.markup.bbcode import unescaped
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
from threadseek.forum.importers.sql.censors import vbulletin_censor
from threadseek.forum.importers.sql.custom_tags import HidingTags, vbulletin_hiding_tags
from threadseek.forum.importers.sql.extras import vbulletin_files, vbulletin_polls
from threadseek.forum.importers.sql.tables import Tables

_GUESTS, _REGISTERED = "1", "2"
_ACTIVE = 1
_MAY_READ = 1 | 2 | 524288  # view the forum, others' threads, and their content
_SOFT_DELETED = "2"
_REDIRECT = "10"
_IGNORED = "hidden author"  # "Tachy goes to Coventry": only the author and moderators see the posts


def _read(tables: Tables, as_member: bool) -> Board:
    ours = _REGISTERED if as_member else _GUESTS
    hiding_tags = HidingTags(vbulletin_hiding_tags(tables))
    rows = list(tables.rows("forum", "forumid parentid title password options"))
    rules = {
        forum_id: _has_bits(rights, _MAY_READ)
        for forum_id, group, rights in tables.optional_rows(
            "forumpermission", "forumid usergroupid forumpermissions"
        )
        if group == ours
    }
    settings = tables.optional_lookup("setting", "varname value")
    default = tables.optional_lookup("usergroup", "usergroupid forumpermissions").get(ours)
    may_read = default is None or _has_bits(default, _MAY_READ)
    parents = {forum_id: None if parent in ("-1", "0") else parent for forum_id, parent, *_ in rows}
    forums = {}
    for forum_id, _, title, password, options in rows:
        nearest_rule = next(
            (rules[above] for above in lineage(forum_id, parents) if above in rules), may_read
        )
        readable = nearest_rule and _has_bits(options, _ACTIVE) and not password
        forums[forum_id] = Forum(unescaped(title), parents[forum_id], readable)
    ignored = set(settings.get("globalignore", "").split())
    return Board(
        forums,
        _threads(tables, ignored),
        _posts(tables, ignored),
        settings.get("bburl", ""),
        vbulletin_censor(settings),
        hiding_tags,
        doubt="vBulletin's permissions cannot be read for certain",
    )


def _has_bits(number: str, bits: int) -> bool:
    return number.isdecimal() and len(number) <= 20 and int(number) & bits == bits


def _threads(tables: Tables, ignored: set[str]) -> Iterator[ThreadRow]:
    polls = vbulletin_polls(tables)
    starters = tables.rows("thread", "threadid postuserid") if ignored else ()
    ignored_threads = {thread for thread, user in starters if user in ignored}
    columns = "threadid forumid title firstpostid open visible"
    for thread, forum_id, title, first_post, opened, state, poll in tables.rows("thread", columns, "pollid"):
        hidden = MOVED if opened == _REDIRECT else unless_visible(state, _SOFT_DELETED)
        hidden = _IGNORED if thread in ignored_threads else hidden
        yield ThreadRow(thread, forum_id, unescaped(title), first_post, hidden, polls.get(poll))


def _posts(tables: Tables, ignored: set[str]) -> Iterator[PostRow]:
    columns = "postid threadid userid username dateline pagetext visible parentid"
    files = vbulletin_files(tables)
    for post, thread, user, name, seconds, pagetext, state, parent in tables.rows("post", columns):
        hidden = _IGNORED if user in ignored else unless_visible(state, _SOFT_DELETED)
        name, attached = unescaped(name), files.get(post, ())
        yield PostRow(
            post, thread, member(user), name, seconds, hidden, pagetext, typed_text, attached, parent
        )


VBULLETIN = Platform(
    "vbulletin", "post", "postid threadid pagetext", "thread", "showthread.php?p={0}#post{0}", _read
)
