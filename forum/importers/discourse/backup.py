"""A Discourse backup: a PostgreSQL dump, alone or as dump.sql.gz in a tar file."""

import gzip
import re
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, cast

from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse.posts import Message, Places, Topic, to_post, why_topic_is_hidden
from threadseek.forum.importers.guest_access import DELETED, Forum, leave_post_out, public_forums
from threadseek.forum.importers.io.files import ALWAYS_ALLOWED_BYTES, open_bytes
from threadseek.forum.importers.source import Source
from threadseek.forum.importers.sql.tables import CUT_SHORT, MAX_ROW_BYTES, Database, Rereader, Row, Tables
from threadseek.forum.limits import MAX_EXPANSION_RATIO
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings

_COPY = re.compile(rb'COPY (?:\w+\.)?"?(\w+)"? \(([^()]*)\) FROM stdin;')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "N": ""}  # \N is NULL
_POST_COLUMNS = "id topic_id post_number post_type hidden deleted_at user_deleted"


def backup_posts(path: Path, source: Source, settings: ImportSettings) -> Iterator[Post]:
    with closing(_PostgresDump(path)) as dump:
        tables = Tables(dump)
        if not tables.has("posts", "cooked post_number"):
            raise InputError(path, "this PostgreSQL dump is not Discourse's, the only kind that is supported")
        try:
            yield from _public_posts(tables, source, settings)
        except ValueError as error:
            raise InputError(path, "an id in it is not a number") from error


def _public_posts(tables: Tables, source: Source, settings: ImportSettings) -> Iterator[Post]:
    """The tables are taken in the order of the dump, so that it is decompressed few times."""
    base_url = settings.base_url or tables.optional_lookup("backup_metadata", "name value").get(
        "base_url", ""
    )
    forums = {
        category: Forum(name, parent or None, restricted == "f")
        for category, name, parent, restricted in tables.rows(
            "categories", "id name parent_category_id read_restricted"
        )
    }
    solutions = _plugin_solutions(tables)
    places = Places()
    for row in tables.rows("posts", _POST_COLUMNS):
        places.add(_message(row))
    needs_login = tables.lookup("site_settings", "name value").get("login_required", "f") != "f"
    public = {} if needs_login else public_forums(source.name, forums, settings.public_forums)
    solutions |= {
        value
        for name, value in tables.optional_rows("topic_custom_fields", "name value")
        if name == "accepted_answer_post_id" and not tables.has("discourse_solved_solved_topics")
    }
    topics = {
        int(topic): Topic(int(topic), title, slug, int(category or 0), archetype, visible == "t", deleted_at)
        for topic, title, slug, category, archetype, visible, deleted_at in tables.rows(
            "topics", "id title slug category_id archetype visible deleted_at"
        )
    }
    usernames = tables.lookup("users", "id username")
    for *row, user, created_at, reply_to, cooked in tables.rows(
        "posts", f"{_POST_COLUMNS} user_id created_at reply_to_post_number cooked"
    ):
        message = _message(row)
        message.cooked, message.created_at = cooked, _as_in_the_api(created_at)
        message.user_id, message.username = int(user) if user else None, usernames.get(user)
        message.reply_to_post_number, message.accepted_answer = int(reply_to or 0), row[0] in solutions
        post: Post | str = DELETED
        if topic := topics.get(message.topic_id):
            forum = public.get(str(topic.category_id))
            post = why_topic_is_hidden(topic, forum is not None) or to_post(
                message, topic, places, forum, base_url.rstrip("/")
            )
        if isinstance(post, str):
            leave_post_out(source, row[0], post)
        else:
            yield post


def _message(row: Row) -> Message:
    post, topic, number, kind, hidden, deleted_at, user_deleted = row
    return Message(
        int(post),
        int(topic),
        int(number),
        post_type=int(kind),
        hidden=hidden != "f",
        deleted_at=deleted_at,
        user_deleted=user_deleted != "f",
    )


def _plugin_solutions(tables: Tables) -> set[str]:
    """From the newest table that the Solved plugin has made. Before it had any, it used a custom field."""
    for table in ("discourse_solved_topic_answers", "discourse_solved_solved_topics"):
        if tables.has(table, "answer_post_id"):
            return {row[0] for row in tables.rows(table, "answer_post_id")}
    return set()


def _as_in_the_api(timestamp: str) -> str:
    """To the millisecond, so that a post from the live site is the same post as its backup."""
    seconds, _, fraction = timestamp.replace(" ", "T").partition(".")
    return timestamp and f"{seconds}.{fraction[:3]:0<3}Z"


class _PostgresDump(Database):
    """Its data is in COPY blocks: a row a line, with tabs between the values."""

    def __init__(self, path: Path) -> None:
        self.name, self.columns = str(path), {}
        self._file = Rereader(path, _open_dump)
        self._blocks: dict[str, tuple[int, int]] = {}
        # The dump may be compressed twice, which each layer's own limit does not see.
        most_bytes = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION_RATIO * path.stat().st_size)
        table, start, position, complete = None, 0, 0, False
        with closing(self):
            for line in self._lines():
                if table is not None:
                    if line in (b"\\.", b"\\.\r"):
                        self._blocks[table], table = (start, position), None
                elif copy := _COPY.match(line):
                    table, start, complete = copy[1].decode(), position + len(line) + 1, False
                    self.columns[table] = [
                        name.strip(' "') for name in copy[2].decode(errors="replace").split(",")
                    ]
                elif line.startswith(b"-- PostgreSQL database dump complete"):
                    complete = True
                if (position := position + len(line) + 1) > most_bytes:
                    raise InputError(path, f"it expands to over {MAX_EXPANSION_RATIO:,} times its size")
        if not complete:
            raise InputError(path, CUT_SHORT)

    def select(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        places = [self.columns[table].index(column) for column in columns]
        for number, line in enumerate(self._lines(*self._blocks[table]), 1):
            values = line.removesuffix(b"\r").split(b"\t")
            if len(values) != len(self.columns[table]):
                raise InputError(self.name, f"row {number:,} of {table} has the wrong number of values")
            yield [_unescaped(values[place].decode(errors="replace")) for place in places]

    def close(self) -> None:
        self._file.close()

    def _lines(self, *stretch: int) -> Iterator[bytes]:
        unfinished: list[bytes] = []
        for chunk in self._file.chunks(*stretch):
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0], unfinished = b"".join([*unfinished, lines[0]]), []
                yield from lines
            unfinished.append(rest)
            if sum(map(len, unfinished)) > MAX_ROW_BYTES:
                raise InputError(self.name, f"a row is longer than {MAX_ROW_BYTES >> 20} MB")


def _unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), value) if "\\" in value else value


@contextmanager
def _open_dump(path: Path) -> Iterator[IO[bytes]]:
    """Nothing is unpacked to disk, and the uploads that follow the dump are not read."""
    with open_bytes(path) as file:
        if file.peek(262)[257:262] != b"ustar":
            yield file
            return
        try:
            with tarfile.open(fileobj=file, mode="r|", bufsize=1 << 16) as tar:
                for member in tar:
                    name = member.name.removeprefix("./")
                    if (
                        member.isfile()
                        and name in ("dump.sql", "dump.sql.gz")
                        and (dump := tar.extractfile(member))
                    ):
                        yield cast(IO[bytes], gzip.GzipFile(fileobj=dump)) if name.endswith(".gz") else dump
                        return
        except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(path, f"the backup is truncated or damaged ({error})") from error
    raise InputError(path, "there is no dump.sql.gz in it, so it is not a Discourse backup")
