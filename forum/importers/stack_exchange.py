"""A Stack Exchange data dump: a folder with Posts.xml and, if it has them, Comments.xml and Users.xml."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from xml.parsers import expat

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.dates import parse_date
from threadseek.forum.importers.io.files import MAX_LINE_CHARACTERS, named_file, open_bytes
from threadseek.forum.importers.markup.html import html_to_text
from threadseek.forum.importers.markup.markdown import markdown_to_text
from threadseek.forum.importers.markup.text import LimitError
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings

QUESTION, ANSWER = "1", "2"
CHUNK_BYTES = 1 << 22
SITE_HOST = re.compile(r"[a-z0-9.-]+\.(com|net)")
# The dumps hold references to control characters, which XML forbids.
FORBIDDEN_REFERENCE = re.compile(rb"&#x0?(?:[0-8BCEF]|1[0-9A-F]);", re.IGNORECASE)
TABLE_START = re.compile(rb"<(posts|comments|users)>\s*<row ")

Row = dict[str, str]


def recognises(candidate: Candidate) -> bool:
    return candidate.text.startswith(b"<") and bool(TABLE_START.search(candidate.text))


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    path = Path(location)
    folder = path if path.is_dir() else path.parent
    posts_file = named_file(folder, "posts.xml")
    if not posts_file:
        raise InputError(folder, "a Stack Exchange dump needs its Posts.xml")
    # The dumps' folders are named after their sites.
    host = folder.resolve().name
    base_url = settings.importing.base_url.rstrip("/") or (
        f"https://{host}" if SITE_HOST.fullmatch(host) else ""
    )
    source = Source(location, "stackexchange", whole_site=True)
    if not named_file(folder, "comments.xml"):
        source.absent_files["comment"] = "Comments.xml"
    source.posts = _Dump(posts_file, base_url, source).posts()
    return source


class _Dump:
    def __init__(self, posts_file: Path, base_url: str, source: Source) -> None:
        self._posts_file, self._base_url, self._left_out = posts_file, base_url, source.left_out
        self._source = source
        self._deleted: set[str] = set()

    def posts(self) -> Iterator[Post]:
        with closing(sqlite3.connect("")) as self._lookup:  # a temporary file, so memory stays flat
            self._fill_lookup()
            for path in (self._posts_file, named_file(self._posts_file.parent, "comments.xml")):
                for line, row in _rows(path):
                    try:
                        if post := self._post(row) if path == self._posts_file else self._comment(row):
                            yield post
                    except LimitError as error:
                        self._left_out[error.reason] += 1
                    except KeyError as error:
                        raise InputError(path, f"the row has no {error.args[0]}", line) from None
                    except ValueError as error:
                        raise InputError(path, str(error), line) from None

    def _fill_lookup(self) -> None:
        """An answer may precede its question in the file, so both are listed first."""
        self._lookup.execute(
            "CREATE TABLE posts (id TEXT PRIMARY KEY, question TEXT, accepted TEXT) WITHOUT ROWID"
        )
        self._lookup.execute("CREATE TABLE users (id TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID")
        self._lookup.executemany(
            "INSERT OR REPLACE INTO posts VALUES (?, ?, ?)",
            (
                (row["Id"], row.get("ParentId", row["Id"]), row.get("AcceptedAnswerId"))
                for _, row in _rows(self._posts_file)
                if "Id" in row and row.get("PostTypeId") in (QUESTION, ANSWER) and "DeletionDate" not in row
            ),
        )
        users = _rows(named_file(self._posts_file.parent, "users.xml"))
        names = ((row.get("Id", ""), row.get("DisplayName")) for _, row in users)
        self._lookup.executemany("INSERT OR REPLACE INTO users VALUES (?, ?)", names)

    def _question_of(self, post_id: str) -> tuple[str, str | None] | None:
        """The question's id and its accepted answer's, if both the post and the question are visible."""
        query = "SELECT q.id, q.accepted FROM posts p JOIN posts q ON q.id = p.question WHERE p.id = ?"
        question: tuple[str, str | None] | None = self._lookup.execute(query, [post_id]).fetchone()
        if not question:
            self._left_out["deleted, or under a deleted post"] += 1
        return question

    def _post(self, row: Row) -> Post | None:
        if row["PostTypeId"] not in (QUESTION, ANSWER):
            self._left_out["not a question or answer"] += 1
            return None
        if "DeletionDate" in row:
            self._deleted.add(row["Id"])
            is_question = row["PostTypeId"] == QUESTION
            (self._source.withdrawn_threads if is_question else self._source.withdrawn).append(row["Id"])
        if not (question := self._question_of(row["Id"])):
            return None
        asks = row["PostTypeId"] == QUESTION
        text = html_to_text(row.get("Body", ""), self._base_url)
        post = Post(
            question[0], row["Id"], text.body, row.get("Title") if asks else None, formatting=text.formatting
        )
        post.parent_id = row.get("ParentId")
        post.accepted = question[1] == post.post_id
        post.extra = {"kind": "question" if asks else "answer"}
        if tags := re.findall(r"[^<>|]+", row.get("Tags", "")):
            post.extra["tags"] = tags
        return self._signed(post, row, "OwnerUserId", "OwnerDisplayName", "q" if asks else "a")

    def _comment(self, row: Row) -> Post | None:
        if row["PostId"] in self._deleted:
            self._source.withdrawn.append(f"c{row['Id']}")
        if not (question := self._question_of(row["PostId"])):
            return None
        text = markdown_to_text(row.get("Text", ""))
        post = Post(question[0], f"c{row['Id']}", text.body, formatting=text.formatting)
        post.parent_id, post.extra = row["PostId"], {"kind": "comment"}
        return self._signed(post, row, "UserId", "UserDisplayName", "posts/comments")

    def _signed(self, post: Post, row: Row, user_column: str, name_column: str, route: str) -> Post:
        post.author_id, post.author_name = row.get(user_column), row.get(name_column)
        if post.author_id:
            user = self._lookup.execute("SELECT name FROM users WHERE id = ?", [post.author_id]).fetchone()
            post.author_name = user[0] if user else post.author_name or f"user{post.author_id}"
        post.created_at = parse_date(row["CreationDate"].removesuffix("Z") + "Z")
        if self._base_url:
            post.url = f"{self._base_url}/{route}/{row['Id']}"
            post.forum = urlsplit(self._base_url).hostname
        if "ContentLicense" in row:
            post.extra = {**(post.extra or {}), "license": row["ContentLicense"]}
        return post


def _rows(path: Path | None) -> Iterator[tuple[int, Row]]:
    """Each <row>'s line and attributes. Entities cannot be declared, and nothing external is fetched."""
    if path is None:
        return
    parser = expat.ParserCreate()
    rows: list[tuple[int, Row]] = []

    def start_element(name: str, attributes: Row) -> None:
        if name == "row":
            rows.append((parser.CurrentLineNumber, attributes))

    def start_doctype(name: str, system_id: str | None, public_id: str | None, has_declarations: int) -> None:
        if has_declarations:
            raise InputError(
                path, "it declares XML entities, which are never expanded", parser.CurrentLineNumber
            )

    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start_element, start_doctype
    since_last_row = 0
    with open_bytes(path) as file:
        while True:
            chunk = file.read(CHUNK_BYTES) + file.readline(CHUNK_BYTES)
            try:
                parser.Parse(FORBIDDEN_REFERENCE.sub(b" ", chunk), not chunk)
            except (expat.ExpatError, LookupError, ValueError) as error:
                raise InputError(path, f"the XML is truncated or damaged ({error})") from error
            since_last_row = 0 if rows else since_last_row + len(chunk)
            if since_last_row > MAX_LINE_CHARACTERS:
                raise InputError(
                    path, f"a row is over {MAX_LINE_CHARACTERS:,} bytes long", parser.CurrentLineNumber
                )
            yield from rows
            rows.clear()
            if not chunk:
                return
