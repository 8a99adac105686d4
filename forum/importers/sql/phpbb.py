"""phpBB 3."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from threadseek.forum.importers.guest_access import Forum
from threadseek.forum.importers.markup.bbcode import escaped_bbcode_to_text, unescaped
from threadseek.forum.importers.markup.s9e import is_s9e, s9e_to_text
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

_GUEST = "1"
_CATEGORY = "0"
_SOFT_DELETED = "2"
_YES, _NEVER = "1", "0"


def _read(tables: Tables) -> Board:
    granted = _guest_permissions(tables)
    config = tables.optional_lookup("config", "config_name config_value")
    forums = {}
    for forum_id, parent, name, kind, password in tables.rows(
        "forums", "forum_id parent_id forum_name forum_type forum_password"
    ):
        # A category has nothing to read, so it is open to whoever may see it listed.
        seen = (forum_id, "f_read") in granted or (kind == _CATEGORY and (forum_id, "f_list") in granted)
        forums[forum_id] = Forum(
            unescaped(name), None if parent == "0" else parent, seen and not password, kind != _CATEGORY
        )
    doubt = "the board is disabled" if config.get("board_disable") == "1" else None
    return Board(forums, _threads(tables), _posts(tables), _base_url(config), doubt)


def _guest_permissions(tables: Tables) -> set[tuple[str, str]]:
    """The (forum, option) pairs that some rule grants and none sets to "never", as in phpBB's auth.php."""
    rule_columns = "forum_id auth_option_id auth_role_id auth_setting"
    group_rules = list(tables.rows("acl_groups", f"group_id {rule_columns}"))
    options = tables.lookup("acl_options", "auth_option_id auth_option")
    roles = defaultdict(list)
    for role, option, setting in tables.rows("acl_roles_data", "role_id auth_option_id auth_setting"):
        roles[role].append((option, setting))
    rules = [rule for user, *rule in tables.rows("acl_users", f"user_id {rule_columns}") if user == _GUEST]
    memberships = tables.rows("user_group", "user_id group_id user_pending")
    groups = {group for user, group, pending in memberships if user == _GUEST and pending == "0"}
    rules += [rule for group, *rule in group_rules if group in groups]
    by_setting = defaultdict(set)
    for forum_id, own_option, role, own_setting in rules:
        for option, setting in [(own_option, own_setting)] if role == "0" else roles[role]:
            by_setting[setting].add((forum_id, options.get(option, "")))
    return by_setting[_YES] - by_setting[_NEVER]


def _visibility(tables: Tables, kind: str) -> str:
    """3.1 renamed these columns."""
    return f"{kind}_visibility" if tables.has(f"{kind}s", f"{kind}_visibility") else f"{kind}_approved"


def _threads(tables: Tables) -> Iterator[ThreadRow]:
    columns = (
        f"topic_id forum_id topic_title topic_first_post_id topic_moved_id {_visibility(tables, 'topic')}"
    )
    for topic, forum_id, title, first_post, moved_to, state in tables.rows("topics", columns):
        hidden = MOVED if moved_to != "0" else unless_visible(state, _SOFT_DELETED)
        yield ThreadRow(topic, forum_id, unescaped(title), first_post, hidden)


def _posts(tables: Tables) -> Iterator[PostRow]:
    names = {
        user: unescaped(name) for user, name in tables.rows("users", "user_id username") if user != _GUEST
    }
    visibility = _visibility(tables, "post")
    columns = f"post_id topic_id poster_id post_username post_time post_text bbcode_uid {visibility}"
    for post, topic, user, guest_name, seconds, stored, uid, state in tables.rows("posts", columns):
        text = (
            partial(s9e_to_text, stored) if is_s9e(stored) else partial(escaped_bbcode_to_text, stored, uid)
        )
        name = names.get(user) or unescaped(guest_name)
        yield PostRow(
            post, topic, member(user, _GUEST), name, seconds, unless_visible(state, _SOFT_DELETED), text
        )


def _base_url(config: dict[str, str]) -> str:
    if not (host := config.get("server_name")):
        return ""
    port = config.get("server_port", "80")
    scheme = "https://" if port == "443" else config.get("server_protocol") or "http://"
    return (
        scheme + host + ("" if port in ("", "0", "80", "443") else f":{port}") + config.get("script_path", "")
    )


PHPBB = Platform("phpbb", "posts", "post_id topic_id post_text", "topics", "viewtopic.php?p={0}#p{0}", _read)
