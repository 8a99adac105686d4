"""Simple Machines Forum 2.0 and 2.1."""

from collections.abc import Iterator

from threadseek.forum.importers.guest_access import Forum
from threadseek.forum.importers.markup.bbcode import escaped_bbcode_to_text, unescaped
from threadseek.forum.importers.markup.extras import Files
from threadseek.forum.importers.markup.text import Text
from threadseek.forum.importers.sql.board import (
    MOVED,
    UNAPPROVED,
    Board,
    Platform,
    PostRow,
    ThreadRow,
    member,
)
from threadseek.forum.importers.sql.censors import smf_censor
from threadseek.forum.importers.sql.extras import smf_files, smf_polls
from threadseek.forum.importers.sql.tables import Tables

_GUESTS, _MEMBERS = "-1", "0"


def _read(tables: Tables, as_member: bool) -> Board:
    ours = {_GUESTS}
    if as_member:  # every member also starts in the post-count group that needs no posts
        ranks = tables.optional_rows("membergroups", "id_group min_posts")
        ours = {_MEMBERS, *(group for group, least in ranks if least == "0")}

    def names_us(groups: str) -> bool:
        return not ours.isdisjoint(groups.replace(" ", "").split(","))

    # 2.1 keeps each board's groups a second time, in board_permissions_view. Both must admit our reader.
    views = list(tables.optional_rows("board_permissions_view", "id_group id_board deny"))
    admitted = {board for group, board, deny in views if group in ours and deny == "0"}
    denied = {board for group, board, deny in views if group in ours and deny != "0"}
    deny_lists = tables.optional_rows("boards", "id_board deny_member_groups")
    denied |= {board for board, groups in deny_lists if names_us(groups)}
    rows = list(tables.rows("boards", "id_board id_parent name member_groups"))
    rights = tables.optional_rows("permissions", "id_group permission add_deny")
    searching = {granted for group, right, granted in rights if group in ours and right == "search_posts"}
    settings = tables.lookup("settings", "variable value")
    recycle_board = None if settings.get("recycle_enable") in ("0", "") else settings.get("recycle_board")
    forums = {}
    for board, parent, name, groups in rows:
        readable = (
            (as_member or settings.get("allow_guestAccess") == "1")
            and names_us(groups)
            and (board in admitted or not tables.has("board_permissions_view"))
            and board not in denied
            and board != recycle_board
        )
        forums[board] = Forum(unescaped(name), None if parent == "0" else parent, readable)
    return Board(
        forums,
        _threads(tables, _boards_without("poll_view", tables, ours)),
        _posts(tables),
        _base_url(settings),
        smf_censor(settings),
        escaped=True,
        searchable=searching == {"1"} or not tables.has("permissions"),
        without_files=_boards_without("view_attachments", tables, ours),
    )


def _boards_without(permission: str, tables: Tables, groups: set[str]) -> set[str]:
    """A board takes such permissions from its profile, where a denial beats a grant."""
    if not tables.has("board_permissions"):
        return set()
    rules = {
        (profile, granted)
        for group, profile, name, granted in tables.rows(
            "board_permissions", "id_group id_profile permission add_deny"
        )
        if group in groups and name == permission
    }
    boards = tables.rows("boards", "id_board id_profile")
    return {board for board, profile in boards if (profile, "1") not in rules or (profile, "0") in rules}


def _threads(tables: Tables, without_polls: set[str]) -> Iterator[ThreadRow]:
    polls = smf_polls(tables)
    rows = tables.rows(
        "topics", "id_topic id_board id_first_msg approved", optional="id_redirect_topic id_poll"
    )
    for topic, board, first_post, approved, moved_to, poll in rows:
        hidden = MOVED if moved_to not in ("", "0") else None if approved == "1" else UNAPPROVED
        yield ThreadRow(
            topic, board, "", first_post, hidden, None if board in without_polls else polls.get(poll)
        )


def _posts(tables: Tables) -> Iterator[PostRow]:
    files = smf_files(tables)
    names = tables.lookup("members", "id_member real_name")
    columns = "id_msg id_topic id_member poster_name poster_time subject body icon approved"
    for post, topic, user, poster, seconds, subject, body, icon, approved in tables.rows("messages", columns):
        name = poster if user == "0" else names.get(user, "")  # a member's poster_name is the login name
        hidden = MOVED if icon == "moved" else None if approved == "1" else UNAPPROVED
        yield PostRow(
            post,
            topic,
            member(user),
            unescaped(name),
            seconds,
            hidden,
            body,
            _text,
            files.get(post, ()),
            subject=unescaped(subject),
        )


def _text(stored: str, files: Files) -> Text:
    return escaped_bbcode_to_text(stored, files=files)


def _base_url(settings: dict[str, str]) -> str:
    """The address is in Settings.php, not the database, but the installer derives these two from it."""
    base = settings.get("smileys_url", "").removesuffix("/Smileys")
    return base if settings.get("avatar_url") == f"{base}/avatars" else ""


SMF = Platform("smf", "messages", "id_msg id_topic body", "topics", "index.php?msg={0}", _read)
