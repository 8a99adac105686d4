"""phpBB 3."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from threadseek.forum.errors import InputError
from threadseek.forum.importers.guest_access import PRIVATE_FORUM, UNSEARCHABLE, Forum, public_forums
from threadseek.forum.importers.markup.bbcode import escaped_bbcode_to_text, unescaped
from threadseek.forum.importers.markup.extras import Files
from threadseek.forum.importers.markup.s9e import is_s9e, s9e_to_text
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
from threadseek.forum.importers.sql.censors import phpbb_censor
from threadseek.forum.importers.sql.custom_tags import HidingTags, phpbb_hiding_tags
from threadseek.forum.importers.sql.extras import Poll, phpbb_files, phpbb_poll_options
from threadseek.forum.importers.sql.tables import CUT_SHORT, Tables

_GUEST = "1"
_CATEGORY = "0"
_SOFT_DELETED = "2"
_YES, _NEVER = "1", "0"
_WHOLE_BOARD = "0"  # the forum id of board-wide permissions, and of 3.0's global announcements
_GLOBAL = "3"  # the type of such an announcement
_REGISTERED = "2"  # the group's id as installed


def _read(tables: Tables, as_member: bool) -> Board:
    # A dump of all tables that has no closing lines must at least have got past the censored words.
    if tables.has("sessions") and any(map(tables.may_be_cut, ("users", "warnings", "words"))):
        raise InputError(tables.database.name, CUT_SHORT)
    permissions = _Permissions(tables, as_member)
    censor = phpbb_censor(tables)
    hiding_tags = HidingTags(phpbb_hiding_tags(tables, as_member))
    config = tables.optional_lookup("config", "config_name config_value")
    forums = _forums(tables, permissions)
    may_download = permissions.allow("u_download", _WHOLE_BOARD)
    return Board(
        forums,
        _threads(tables),
        _posts(tables),
        _base_url(config),
        censor,
        hiding_tags,
        escaped=True,
        searchable=permissions.allow("u_search", _WHOLE_BOARD),
        without_files={
            each for each in forums if not (may_download and permissions.allow("f_download", each))
        },
        doubt="the board is disabled" if config.get("board_disable") == "1" else None,
    )


class _Permissions:
    """What some rule grants and none sets to "never", as in phpBB's auth.php."""

    def __init__(self, tables: Tables, as_member: bool) -> None:
        rule_columns = "forum_id auth_option_id auth_role_id auth_setting"
        group_rules = list(tables.rows("acl_groups", f"group_id {rule_columns}"))
        options = tables.lookup("acl_options", "auth_option_id auth_option")
        roles = defaultdict(list)
        for role, option, setting in tables.rows("acl_roles_data", "role_id auth_option_id auth_setting"):
            roles[role].append((option, setting))

        def having(wanted: str, groups: set[str], own_rules: list[list[str]]) -> set[tuple[str, str]]:
            rules = own_rules + [rule for group, *rule in group_rules if group in groups]
            return {
                (options.get(option, ""), forum_id)
                for forum_id, own_option, role, own_setting in rules
                for option, setting in ([(own_option, own_setting)] if role == "0" else roles[role])
                if setting == wanted
            }

        if as_member:  # what newcomers may never read is not every member's
            ids = tables.optional_lookup("groups", "group_name group_id")
            members = {ids.get("REGISTERED", _REGISTERED)}
            barred = having(_NEVER, {*members, ids.get("NEWLY_REGISTERED", "")}, [])
            self._granted = having(_YES, members, []) - barred
        else:
            user_rules = tables.rows("acl_users", f"user_id {rule_columns}")
            own = [rule for user, *rule in user_rules if user == _GUEST]
            memberships = tables.rows("user_group", "user_id group_id user_pending")
            groups = {group for user, group, pending in memberships if user == _GUEST and pending == "0"}
            self._granted = having(_YES, groups, own) - having(_NEVER, groups, own)
        self._options = set(options.values())

    def allow(self, option: str, forum_id: str) -> bool:
        """An option that the board does not have restricts nobody."""
        return (option, forum_id) in self._granted or option not in self._options

    def grant(self, option: str, forum_id: str) -> bool:
        return (option, forum_id) in self._granted


def _forums(tables: Tables, permissions: _Permissions) -> dict[str, Forum]:
    forums = {}
    for forum_id, parent, name, kind, password, indexed in tables.rows(
        "forums", "forum_id parent_id forum_name forum_type forum_password", optional="enable_indexing"
    ):
        # A category has nothing to read, so it is open to whoever may see it listed.
        seen = permissions.allow("f_list", forum_id) and (
            permissions.grant("f_read", forum_id)
            or (kind == _CATEGORY and permissions.grant("f_list", forum_id))
        )
        searchable = permissions.allow("f_search", forum_id) and indexed != "0"
        forums[forum_id] = Forum(
            unescaped(name),
            None if parent == "0" else parent,
            seen and not password,
            kind != _CATEGORY,
            None if searchable else UNSEARCHABLE,
        )
    if forums and not tables.has("topics", "topic_visibility"):  # 3.0 shows these at the top of every forum
        is_open = any(forums[each].holds_threads for each in public_forums("", forums, ()))
        forums[_WHOLE_BOARD] = Forum("Global announcements", None, is_open)
    return forums


def _visibility(tables: Tables, kind: str) -> str:
    """3.1 renamed these columns."""
    return f"{kind}_visibility" if tables.has(f"{kind}s", f"{kind}_visibility") else f"{kind}_approved"


def _threads(tables: Tables) -> Iterator[ThreadRow]:
    options = phpbb_poll_options(tables)
    columns = (
        f"topic_id forum_id topic_title topic_first_post_id topic_moved_id {_visibility(tables, 'topic')}"
    )
    rows = tables.rows("topics", columns, optional="poll_title topic_type")
    for topic, forum_id, title, first_post, moved_to, state, question, kind in rows:
        hidden = MOVED if moved_to != "0" else unless_visible(state, _SOFT_DELETED)
        if forum_id == _WHOLE_BOARD and kind not in ("", _GLOBAL):
            hidden = PRIVATE_FORUM
        poll = Poll(question, options[topic]) if question and topic in options else None
        yield ThreadRow(topic, forum_id, unescaped(title), first_post, hidden, poll)


def _posts(tables: Tables) -> Iterator[PostRow]:
    names = {
        user: unescaped(name) for user, name in tables.rows("users", "user_id username") if user != _GUEST
    }
    files = phpbb_files(tables)
    visibility = _visibility(tables, "post")
    columns = f"post_id topic_id poster_id post_username post_time post_text bbcode_uid {visibility}"
    for post, topic, user, guest_name, seconds, stored, uid, state in tables.rows("posts", columns):
        name = names.get(user) or unescaped(guest_name)
        hidden = unless_visible(state, _SOFT_DELETED)
        author, convert = member(user, _GUEST), partial(_text, uid)
        yield PostRow(post, topic, author, name, seconds, hidden, stored, convert, files.get(post, ()))


def _text(uid: str, stored: str, files: Files) -> Text:
    return s9e_to_text(stored, files) if is_s9e(stored) else escaped_bbcode_to_text(stored, uid, files)


def _base_url(config: dict[str, str]) -> str:
    if not (host := config.get("server_name")):
        return ""
    port = config.get("server_port", "80")
    scheme = "https://" if port == "443" else config.get("server_protocol") or "http://"
    return (
        scheme + host + ("" if port in ("", "0", "80", "443") else f":{port}") + config.get("script_path", "")
    )


PHPBB = Platform("phpbb", "posts", "post_id topic_id post_text", "topics", "viewtopic.php?p={0}#p{0}", _read)
