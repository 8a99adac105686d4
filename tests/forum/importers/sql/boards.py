"""A small made-up board for each SQL platform, and a writer of dumps.

Every board has the public posts 1 to 3 in thread 1. All that a guest must not see holds the word SECRET.
"""

import re

from threadseek.forum.importers.sql import importer as sql_forums
from threadseek.forum.settings import ImportSettings, Settings

AWKWARD = "it's C:\\new\\ '),(2,'x'); -- \"Größe\" 日本語 🎉"
WHEN = 1_600_000_000
NAMED = {"vbulletin": ("Kilns",), "xenforo": ("Kilns",)}


def table(columns, *rows):
    return [dict(zip(columns.split(), row, strict=True)) for row in rows]


def phpbb():
    rule = "forum_id auth_option_id auth_role_id auth_setting"
    quote = '<r><QUOTE author="Ann" post_id="1"><s>[quote]</s>Cracked<e>[/quote]</e></QUOTE>Cool slowly</r>'
    return {
        "acl_groups": table(
            f"group_id {rule}",
            (1, 1, 8, 0, 1), (1, 2, 0, 5, 0), (2, 3, 0, 5, 0), (1, 4, 0, 5, 0), (1, 5, 0, 5, 0),
        ),
        "acl_options": table("auth_option_id auth_option", (7, "f_read"), (8, "f_list")),
        "acl_roles_data": table("role_id auth_option_id auth_setting", (5, 7, 1), (5, 8, 1)),
        "acl_users": table(f"user_id {rule}", (2, 3, 7, 0, 1)),
        "config": table(
            "config_name config_value",
            ("server_name", "f.example"), ("server_port", "443"), ("script_path", "/"), ("smtp", "SECRET"),
        ),
        "forums": table(
            "forum_id parent_id forum_name forum_type forum_password",
            (1, 0, "Top", 0, ""), (2, 1, "Kilns", 1, ""), (3, 1, "Staff", 1, ""), (4, 3, "Below", 1, ""),
            (5, 1, "Gated", 1, "SECRET"),
        ),
        "posts": table(
            "post_id topic_id poster_id poster_ip post_username post_time post_text bbcode_uid "
            "post_visibility",
            (1, 1, 2, b"\xff'\0SECRET", "", WHEN, "[b:u1]Cracked[/b:u1]", "u1", 1),
            (2, 1, 1, b"", "visitor", WHEN + 1, quote, "", 1),
            (3, 1, 2, b"", "", WHEN + 2, f"<t>{AWKWARD}</t>", "", 1),
            *((10 + state, 1, 2, b"", "", WHEN, "SECRET", "", state) for state in (0, 2, 3)),
            *((20 + topic, topic, 2, b"", "", WHEN, "SECRET", "", 1) for topic in (2, 3, 4, 5)),
        ),
        "privmsgs": table("msg_id message_text", (1, "SECRET")),
        "topics": table(
            "topic_id forum_id topic_title topic_first_post_id topic_moved_id topic_visibility",
            (1, 2, "Pots &amp; lids", 1, 0, 1), (2, 2, "SECRET", 22, 0, 2),
            *((forum, forum, "SECRET", 20 + forum, 0, 1) for forum in (3, 4, 5)),
        ),
        "user_group": table("user_id group_id user_pending", (1, 1, 0), (1, 2, 1), (2, 2, 0)),
        "users": table("user_id username user_email", (1, "Anonymous", ""), (2, "Ann", "SECRET")),
    }  # fmt: skip


def mybb():
    return {
        "forumpermissions": table(
            "fid gid canview canviewthreads canonlyviewownthreads",
            (3, 1, 1, 1, 1), (4, 1, 1, 1, 0), (2, 5, 0, 0, 0),
        ),
        "forums": table(
            "fid pid name type active password",
            (1, 0, "Top", "c", 1, ""), (2, 1, "<b>Kilns</b>", "f", 1, ""), (3, 1, "Tickets", "f", 1, ""),
            (4, 3, "Below", "f", 1, ""), (5, 1, "Gated", "f", 1, "SECRET"), (6, 1, "Off", "f", 0, ""),
        ),
        "posts": table(
            "pid tid replyto uid username dateline message ipaddress visible",
            (1, 1, 0, 2, "Ann", WHEN, "Cracked[hide]SECRET[/hide]", b"\xff'\0SECRET", 1),
            (2, 1, 1, 0, "visitor", WHEN + 1, "[quote='Ann' pid='1' dateline='5']Cracked[/quote]Cool slowly",
             b"", 1),
            (3, 1, 2, 2, "Ann", WHEN + 2, AWKWARD, b"", 1),
            *((12 + state, 1, 1, 2, "Ann", WHEN, "SECRET", b"", state) for state in (0, -1, -2)),
            *((20 + thread, thread, 0, 2, "Ann", WHEN, "SECRET", b"", 1) for thread in (2, 3, 4, 5, 6)),
        ),
        "settings": table("name value", ("bburl", "https://f.example"), ("forcelogin", "0")),
        "threads": table(
            "tid fid subject firstpost closed visible",
            (1, 2, "Pots & lids", 1, "", 1), (2, 2, "SECRET", 22, "", -1),
            *((forum, forum, "SECRET", 20 + forum, "", 1) for forum in (3, 4, 5, 6)),
        ),
        "usergroups": table("gid canview canviewthreads", (1, 1, 1)),
    }  # fmt: skip


def smf():
    quote = "[quote author=Ann link=topic=1.msg1#msg1 date=5]<br>Cracked<br>[/quote]<br>Cool slowly"
    return {
        "board_permissions_view": table(
            "id_group id_board deny", *((-1, board, 0) for board in (2, 4, 5, 6)), (2, 3, 0)
        ),
        "boards": table(
            "id_board id_parent name member_groups deny_member_groups",
            (2, 0, "Kilns", "-1,0", ""), (3, 0, "Staff", "1,2", ""), (4, 3, "Below", "-1", ""),
            (5, 0, "Denied", "-1", "-1"), (6, 0, "Bin", "-1", ""),
        ),
        "members": table("id_member member_name real_name", (2, "SECRET", "Ann")),
        "messages": table(
            "id_msg id_topic id_member poster_name poster_ip poster_time subject body icon approved",
            (1, 1, 2, "SECRET", b"\xff'\0SECRET", WHEN, "Pots &amp; lids", "Cracked", "xx", 1),
            (2, 1, 0, "visitor", b"", WHEN + 1, "Re: Pots", quote, "xx", 1),
            (3, 1, 2, "SECRET", b"", WHEN + 2, "Re: Pots", AWKWARD, "xx", 1),
            (10, 1, 2, "SECRET", b"", WHEN, "SECRET", "SECRET", "xx", 0),
            *((20 + topic, topic, 2, "", b"", WHEN, "SECRET", "SECRET", "xx", 1) for topic in range(2, 8)),
        ),
        "settings": table(
            "variable value",
            ("allow_guestAccess", "1"), ("recycle_board", "6"),
            ("smileys_url", "https://f.example/Smileys"), ("avatar_url", "https://f.example/avatars"),
        ),
        "topics": table(
            "id_topic id_board id_first_msg id_redirect_topic approved",
            (1, 2, 1, 0, 1), (2, 2, 22, 0, 0), (7, 2, 27, 1, 1),
            *((board, board, 20 + board, 0, 1) for board in (3, 4, 5, 6)),
        ),
    }  # fmt: skip


def vbulletin():
    return {
        "forum": table(
            "forumid parentid title password options",
            (1, -1, "Top", "", 3), (2, 1, "Kilns", "", 7), (3, 1, "Staff", "", 7), (4, 3, "Below", "", 7),
            (5, 1, "Gated", "SECRET", 7), (6, 1, "Unnamed", "", 7),
        ),
        "forumpermission": table("forumid usergroupid forumpermissions", (1, 1, 524291), (3, 1, 3)),
        "post": table(
            "postid threadid parentid userid username dateline pagetext ipaddress visible",
            (1, 1, 0, 2, "Ann", WHEN, "Cr&#97;cked", "SECRET", 1),
            (2, 1, 1, 0, "visitor", WHEN + 1, "[QUOTE=Ann;1]Cracked[/QUOTE]Cool slowly", "", 1),
            (3, 1, 2, 2, "Ann", WHEN + 2, AWKWARD, "", 1),
            (9, 1, 1, 66, "Troll", WHEN, "SECRET", "", 1),
            *((10 + state, 1, 1, 2, "Ann", WHEN, "SECRET", "", state) for state in (0, 2)),
            *((20 + thread, thread, 0, 2, "Ann", WHEN, "SECRET", "", 1) for thread in range(2, 8)),
        ),
        "setting": table("varname value", ("bburl", "https://f.example"), ("globalignore", "65 66")),
        "thread": table(
            "threadid forumid title firstpostid postuserid open visible",
            (1, 2, "Pots &amp; lids", 1, 2, 1, 1), (2, 2, "SECRET", 22, 2, 1, 2),
            (7, 2, "SECRET", 27, 66, 1, 1),
            *((forum, forum, "SECRET", 20 + forum, 2, 1, 1) for forum in (3, 4, 5, 6)),
        ),
    }  # fmt: skip


def xenforo():
    quote = '[QUOTE="Ann, post: 1, member: 2"]\nCracked\n[/QUOTE]\nCool slowly'
    return {
        "node": table(
            "node_id parent_node_id title node_type_id",
            (1, 0, "Top", b"Category"), (2, 1, "Kilns", b"Forum"), (3, 1, "Staff", b"Forum"),
            (4, 3, "Below", b"Forum"), (5, 1, "Gated", b"Forum"), (6, 1, "Unnamed", b"Forum"),
        ),
        "option": table("option_id option_value", (b"boardUrl", b"https://f.example"), (b"key", b"SECRET")),
        "permission_cache_content": table(
            "permission_combination_id content_type content_id cache_value",
            (1, b"node", 3, b'{"view":false}'), (2, b"node", 2, b'{"view":false}'),
            (1, b"node", 5, b'a:2:{s:4:"view";b:1;s:11:"viewContent";b:0;}'),
        ),
        "post": table(
            "post_id thread_id user_id username post_date message message_state",
            (1, 1, 2, "Ann", WHEN, "Cracked", "visible"),
            (2, 1, 0, "visitor", WHEN + 1, quote, "visible"),
            (3, 1, 2, "Ann", WHEN + 2, AWKWARD, "visible"),
            (10, 1, 2, "Ann", WHEN, "SECRET", "moderated"), (11, 1, 2, "Ann", WHEN, "SECRET", "deleted"),
            *((20 + thread, thread, 2, "Ann", WHEN, "SECRET", "visible") for thread in range(2, 7)),
        ),
        "thread": table(
            "thread_id node_id title first_post_id discussion_type discussion_state",
            (1, 2, "Pots & lids", 1, b"question", "visible"), (2, 2, "SECRET", 22, b"", "deleted"),
            *((node, node, "SECRET", 20 + node, b"", "visible") for node in (3, 4, 5, 6)),
        ),
        "thread_question": table("thread_id solution_post_id", (1, 2)),
    }  # fmt: skip


BOARDS = {board.__name__: board for board in (phpbb, mybb, smf, vbulletin, xenforo)}

MYSQLDUMP = (b"-- MySQL dump 10.13\n/*!40101 SET NAMES utf8mb4 */;\n", b"\n-- Dump completed on 2024-05-01\n")
PHPMYADMIN = (b"-- phpMyAdmin SQL Dump\nSTART TRANSACTION;\n", b"COMMIT;\n")
BARE = (b"", b"")
_ESCAPES = {b"\0": b"\\0", b"\n": b"\\n", b"\r": b"\\r", b"\x1a": b"\\Z"}


def literal(value, frame=MYSQLDUMP):
    if isinstance(value, int):
        return b"%d" % value
    if isinstance(value, bytes) and frame is PHPMYADMIN:
        return b"0x" + value.hex().encode() if value else b"''"
    escapes = _ESCAPES | ({b"'": b"''"} if frame is PHPMYADMIN else {})
    data = value if isinstance(value, bytes) else value.encode()
    quoted = b"'%s'" % re.sub(rb"""[\0\n\r\x1a\\'"]""", lambda m: escapes.get(m[0], b"\\" + m[0]), data)
    return b"_binary " + quoted if isinstance(value, bytes) else quoted


def dump(tables, prefix="x_", frame=MYSQLDUMP):
    """mysqldump's layout, phpMyAdmin's (named columns, doubled quotes, hex), or a statement for each row."""
    types = {int: "int(10) NOT NULL DEFAULT '0' COMMENT 'a, (b;'", str: "mediumtext", bytes: "blob"}
    parts = [frame[0]]
    for name, rows in tables.items():
        columns = ",\n".join(f"  `{column}` {types[type(value)]}" for column, value in rows[0].items())
        key = next(iter(rows[0]))
        index = f",\n  KEY `k` (`{key}`)" if isinstance(rows[0][key], int) else ""
        parts.append(
            f"-- it's\nCREATE TABLE `{prefix}{name}` (\n{columns}{index}\n) CHARSET=utf8mb4;\n".encode()
        )
        named = f"({', '.join(f'`{column}`' for column in rows[0])}) " if frame is PHPMYADMIN else ""
        head = f"INSERT INTO `{prefix}{name}` {named}VALUES ".encode()
        comma = b", " if frame is PHPMYADMIN else b","
        values = [b"(%s)" % comma.join(literal(value, frame) for value in row.values()) for row in rows]
        parts.append(head + (b";\n" + head if frame is BARE else b",\n").join(values) + b";\n")
    return b"".join([*parts, frame[1]])


def read(location, format=None, **importing):
    return list(sql_forums.read(str(location), Settings(importing=ImportSettings(**importing)), format).posts)


def read_dump(folder, content, format=None, **importing):
    path = folder / "dump.sql"
    path.write_bytes(content if isinstance(content, bytes) else dump(content))
    return read(path, format, **importing)


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
