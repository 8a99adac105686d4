import bz2
import gzip
import random
from contextlib import closing

import pytest
import zstandard

from tests.forum.importers.mutations import mutations
from tests.forum.importers.sql.boards import (
    BARE,
    BOARDS,
    MYSQLDUMP,
    NAMED,
    PHPMYADMIN,
    dump,
    mybb,
    read,
    read_dump,
    smf,
    table,
)
from threadseek.forum.errors import InputError
from threadseek.forum.importers.source import Candidate
from threadseek.forum.importers.sql import dump as sql_dump
from threadseek.forum.importers.sql import importer as sql_forums
from threadseek.forum.importers.sql import tables as sql_tables
from threadseek.forum.importers.sql.dump import Dump

FRAMES = [MYSQLDUMP, PHPMYADMIN, BARE]


def values(tmp_path, content, name="t"):
    (path := tmp_path / "t.sql").write_bytes(content)
    with closing(Dump(path, "utf-8")) as database:
        return list(database.select(name, database.columns[name]))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("chunk", [1, 7, 64, 1 << 20])
def test_any_text_survives_wherever_the_chunks_end(tmp_path, monkeypatch, frame, chunk):
    monkeypatch.setattr(sql_tables, "CHUNK_BYTES", chunk)
    monkeypatch.setattr(sql_dump, "_LOOKAHEAD_BYTES", 200)
    rng = random.Random(chunk)
    pieces = [*"'\"\\\\nr0Z%_;,() \n\r\0\x1aé語", "NULL", "),(", "-- ", "/*", "INSERT INTO `t` VALUES "]
    rows = [
        [n - 5, *("".join(rng.choices(pieces, k=rng.choice([0, 1, 5, 150]))) for _ in "ab")]
        for n in range(30)
    ]
    found = values(tmp_path, dump({"t": table("n a b", *rows)}, "", frame))
    assert found == [[str(n), a, b] for n, a, b in rows]


def test_the_spellings_of_other_tools(tmp_path):
    content = rb"""# it's a comment
        /* so's this */ create table if not exists t (
            a int, -- don't
            `key` enum('x','y,z'), c decimal(5, 2),
            PRIMARY KEY (a), constraint k foreign key (a) references u (a));
        DELIMITER $$
        CREATE TRIGGER g AFTER INSERT ON u BEGIN SET @a = 1; INSERT INTO t VALUES (0, 'no', 0); END$$
        DELIMITER ;
        insert ignore into t values ( 1 , "say ""hi"" it's" , NULL ) ,(2,X'4869',-1.5e3) ;
        REPLACE INTO "t" (c, `KEY`, a) VALUE (_utf8mb4'z', 'x\ty\%', 3);
    """
    assert values(tmp_path, content) == [
        ["1", 'say "hi" it\'s', ""],
        ["2", "Hi", "-1.5e3"],
        ["3", "x\ty\\%", "z"],
    ]


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        bz2.compress,
        zstandard.compress,
        lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
        lambda content: b"CREATE DATABASE `forum`;\nUSE `forum`;\n" + content + b"USE other;\n",
    ],
)
def test_saved_another_way(tmp_path, save):
    (path := tmp_path / "backup").write_bytes(save(dump(mybb())))
    assert sql_forums.recognises(Candidate(str(path)))
    assert read(path) == read_dump(tmp_path, mybb())


@pytest.mark.parametrize(
    "content", [b"", b"Set up,body\n1,2\n", b'{"body": "CREATE TABLE t"}', b"From a\n\nUSE x"]
)
def test_other_files_are_not_taken_for_dumps(tmp_path, content):
    (path := tmp_path / "posts").write_bytes(content)
    assert not sql_forums.recognises(Candidate(str(path)))


def test_encodings(tmp_path):
    board = mybb()
    board["posts"][2]["message"] = "Größe"
    windows = dump(board).replace("Größe".encode(), "Größe".encode("cp1252"))
    with pytest.raises(InputError, match=r"x_posts holds text that is not utf-8.*--encoding"):
        read_dump(tmp_path, windows)
    assert read_dump(tmp_path, windows, encoding="cp1252")[2].body == "Größe"
    assert read_dump(tmp_path, windows.replace(b"NAMES utf8mb4", b"NAMES latin1"))[2].body == "Größe"
    assert (
        read_dump(tmp_path, dump(board).replace(b"NAMES utf8mb4", b"NAMES latin1"), encoding="utf-8")[2].body
        == "Größe"
    )


@pytest.mark.parametrize("frame", [MYSQLDUMP, PHPMYADMIN])
def test_a_dump_cut_anywhere_is_refused(tmp_path, frame):
    content = dump(mybb(), frame=frame)
    line_ends = [at + 1 for at, byte in enumerate(content[:-1]) if byte == 10]
    for end in [*line_ends, *range(30, len(content) - len(frame[1]), 53)]:
        with pytest.raises(InputError, match="cut short"):
            read_dump(tmp_path, content[:end])
    with pytest.raises(InputError, match="truncated"):
        read_dump(tmp_path, gzip.compress(content)[:-6])


def test_a_dump_without_closing_lines_never_loses_posts_silently(tmp_path):
    board = smf()
    board["topics"].reverse()
    content = dump(board, frame=BARE)
    assert len(read_dump(tmp_path, content)) == 3
    for end in [at + 1 for at, byte in enumerate(content[:-1]) if byte == 10]:
        with pytest.raises(InputError):
            read_dump(tmp_path, content[:end])


PHPMYADMIN_3 = (
    b"-- phpMyAdmin SQL Dump\n-- version 3.2.4\n"
    b"/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;\n",
    b"",
)


@pytest.mark.parametrize("start", [PHPMYADMIN_3[0], b"-- phpMyAdmin SQL Dump\n-- version 4.0.4\n"])
def test_phpmyadmin_dumps_that_never_had_closing_lines(tmp_path, start):
    assert len(read_dump(tmp_path, dump(mybb(), frame=(start, b"")))) == 3


def test_those_dumps_are_still_refused_when_a_cut_shows(tmp_path):
    content = dump(mybb(), frame=PHPMYADMIN_3)
    with pytest.raises(InputError, match="cut short"):
        read_dump(tmp_path, content.replace(b"3.2.4", b"4.9.0"))
    for end in [at + 1 for at, byte in enumerate(content[:-1]) if byte == 10]:
        with pytest.raises(InputError):
            read_dump(tmp_path, content[:end])
    before_the_censored_words = {"sessions": table("session_id", (1,))} | BOARDS["phpbb"]()
    with pytest.raises(InputError, match="cut short"):
        read_dump(tmp_path, dump(before_the_censored_words, frame=PHPMYADMIN_3))


def test_stray_text_never_swallows_a_statement(tmp_path):
    content = dump(mybb())
    warning = b"mysqldump: [Warning] Using a password on the command line interface can be insecure.\n"
    assert len(read_dump(tmp_path, warning + content)) == 3
    assert len(read_dump(tmp_path, content.replace(b"INSERT", warning + b"INSERT"))) == 3
    with pytest.raises(InputError, match=r"line \d+: this text is not SQL"):
        read_dump(tmp_path, content.replace(b"INSERT", b"mysqldump: Error 2013\nINSERT", 1))


def test_a_commit_between_tables_does_not_close_a_mysqldump(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        read_dump(tmp_path, dump(mybb(), frame=(MYSQLDUMP[0], b"COMMIT;\n")))


def test_a_file_that_changes_between_the_passes_is_refused(tmp_path):
    (path := tmp_path / "dump.sql").write_bytes(dump(mybb()))
    with closing(Dump(path, "utf-8")) as database:
        path.write_bytes(dump(smf()))
        with pytest.raises(InputError, match="changed while"):
            list(database.select("x_posts", ["pid"]))


def test_errors_name_the_place_and_quote_no_data(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="line 2: nothing names the columns of t"):
        values(tmp_path, b"\nINSERT INTO t VALUES (1);")
    with pytest.raises(InputError, match=r"row 2 of the INSERT into t .* is not 2 plain values") as raised:
        values(tmp_path, b"INSERT INTO t (a, b) VALUES (1, 2), ('SECRET');")
    assert "SECRET" not in str(raised.value)
    monkeypatch.setattr(sql_tables, "CHUNK_BYTES", 100)
    monkeypatch.setattr(sql_dump, "MAX_ROW_BYTES", 1000)
    with pytest.raises(InputError, match="row 1 of"):
        values(tmp_path, b"INSERT INTO t (a) VALUES ('%s');" % (b"x" * 5000))


@pytest.mark.parametrize("platform", BOARDS)
def test_fuzz(tmp_path, platform):
    pieces = [
        b"'",
        b'"',
        b"\\",
        b"(",
        b")",
        b",",
        b";",
        b"`",
        b"\xff",
        b"/*",
        b"--",
        b"0x",
        b"NULL",
        b"9" * 5000,
    ]
    outcomes = set()
    for frame in FRAMES:
        for content in mutations(dump(BOARDS[platform](), frame=frame), pieces, 50, seed=platform):
            try:
                read_dump(tmp_path, content, public_forums=NAMED.get(platform, ()))
                outcomes.add("read")
            except InputError as error:
                assert str(error).startswith(str(tmp_path))
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}
