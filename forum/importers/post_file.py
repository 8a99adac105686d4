"""The post format: JSON Lines or CSV, a post a row."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.formatting import Formatting, fits
from threadseek.forum.importers.io.dates import ISO_DATE, AmbiguousDateError, order_shown_by, parse_date
from threadseek.forum.importers.io.rows import Row, read_rows
from threadseek.forum.importers.source import POST_FILE, Candidate, Source
from threadseek.forum.limits import MAX_POST_CHARACTERS, MAX_QUOTE_NESTING
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings, Settings

REQUIRED = ("thread_id", "post_id", "body")
COLUMNS = frozenset(Post.__struct_fields__) - {"extra"}
OPTIONAL_TEXTS = ("title", "author_id", "author_name", "forum", "url", "site")
LATER_COLUMNS = ("formatting", "post_number", "parent_missing")  # a file may have its own of these names
PLAIN_COLUMNS = COLUMNS - {"site", *LATER_COLUMNS}
COLUMN_BY_LETTERS = {column.replace("_", ""): column for column in COLUMNS}

NOTHING = {
    "",
    "null",
    "\\n",
    "nan",
    "none",
    "n/a",
    "#n/a",
    "na",
    "nat",
    "-",
}  # how exports spell an empty cell
TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "x", "wahr", "vrai", "verdadero", "ja"], True),
    **dict.fromkeys(
        ["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", "nein", *NOTHING], False
    ),
}
WHOLE_FLOAT = re.compile(r"(\d+)[.,]0+")
ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d", re.IGNORECASE)
CLEAN_ID = re.compile(r"[^\s\x00-\x1f+]{1,1000}(?<![.,]0)")
POST_NUMBER = re.compile(r"([1-9][0-9]{0,8})(?:[.,]0+)?")
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
CSV_HEADER = re.compile(rb"thread[ _-]?id\W{1,4}.*body|body\W{1,4}.*thread[ _-]?id", re.IGNORECASE)
MAX_ID_CHARACTERS = 1000
MAX_JSON_DEPTH = 100  # of an unknown key's value, which is encoded again by recursion
# The look-ahead is only a quick way past ordinary lines. A row of > with no words after it is an ornament.
TOO_DEEP = re.compile(rf"\n(?=[> ]{{{MAX_QUOTE_NESTING}}})(?:> ?){{{MAX_QUOTE_NESTING + 1}}}[> ]*+\S")

DEFAULT_SETTINGS = ImportSettings()


def recognises(candidate: Candidate) -> bool:
    if candidate.is_json:
        return {"threadid", "postid"} <= candidate.json_keys
    header = candidate.first_line[:2000]
    return bool(CSV_HEADER.search(header)) and not re.search(rb"INSERT|CREATE", header)


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    posts = read_posts(Path(location), settings.importing)
    return Source(location, POST_FILE, whole_site=False, posts=posts, from_platform=False)


def read_posts(path: Path, settings: ImportSettings = DEFAULT_SETTINGS) -> Iterator[Post]:
    """Stream a file's posts. A bad row is an InputError that names its line."""
    order: str = settings.date_order
    for number, row in read_rows(path, settings.text_encoding, REQUIRED, column_of):
        try:
            try:
                post = post_of(row, order)
            except AmbiguousDateError:
                order = _order_of_file(path, settings)
                post = post_of(row, order)
        except ValueError as error:
            raise InputError(path, str(error), number) from error
        yield post


def post_of(row: Row, date_order: str = "auto") -> Post:
    """A bad row is a ValueError."""
    post = _clean_post(row) or _tidied_post(row, date_order)
    if reason := breached_limit(post.body):
        raise ValueError(f"the body is past a limit: {reason}")
    return post


def breached_limit(body: str) -> str | None:
    if len(body) > MAX_POST_CHARACTERS:
        return f"longer than {MAX_POST_CHARACTERS:,} characters"
    if ">" in body and body.count(">") > MAX_QUOTE_NESTING and TOO_DEEP.search("\n" + body):
        return f"quotations nested more than {MAX_QUOTE_NESTING} deep"
    return None


def _clean_post(row: Row) -> Post | None:
    """The short way, for a row that needs no tidying."""
    if not row.keys() <= PLAIN_COLUMNS:
        return None
    try:
        post = msgspec.convert(row, Post)
        if post.created_at is not None:
            if not ISO_DATE.fullmatch(post.created_at):
                return None
            datetime.fromisoformat(post.created_at)
    except ValueError:
        return None
    clean = CLEAN_ID.fullmatch
    if not (clean(post.thread_id) and clean(post.post_id)) or (post.author_id or "").endswith((".0", ",0")):
        return None
    if post.parent_id is not None and (post.parent_id.lower() in NOTHING or not clean(post.parent_id)):
        return None
    return post


def _tidied_post(row: Row, date_order: str) -> Post:
    known: Row = {}
    extra: Row = {}
    for key, value in row.items():
        column = column_of(key)
        if column in COLUMNS and (key == column or column not in row) and column not in known:
            known[column] = value
        elif isinstance(value, list | dict) and _is_too_deep(value):
            raise ValueError(f"{key} is nested more than {MAX_JSON_DEPTH} deep")
        else:
            extra[key] = value
    if missing := [column for column in REQUIRED if column not in known]:
        raise ValueError(f"the row has no {' or '.join(missing)}")
    ids = {column: _id(column, known.get(column)) for column in ("thread_id", "post_id", "parent_id")}
    # A table library writes whole numbers as 12.0, but "12.0" and "12.1" may also be a thread's two posts.
    if ids["post_id"].isdigit() or WHOLE_FLOAT.fullmatch(ids["thread_id"]):
        ids = {
            column: match[1] if (match := WHOLE_FLOAT.fullmatch(id_)) else id_ for column, id_ in ids.items()
        }
    if empty := [column for column in REQUIRED[:2] if not ids[column]]:
        raise ValueError(f"{empty[0]} is empty")
    texts = {
        column: _text(column, value) for column in OPTIONAL_TEXTS if (value := known.get(column)) is not None
    }
    if match := WHOLE_FLOAT.fullmatch(texts.get("author_id", "")):
        texts["author_id"] = match[1]
    if "site" in texts and not ids["post_id"].startswith(f"{texts['site']}:"):
        extra["site"] = known["site"]  # the file's own column, not that of an export
        del texts["site"]
    body = _text("body", known["body"])
    later = {column: _later_value(column, known[column], body) for column in LATER_COLUMNS if column in known}
    extra |= {column: known[column] for column, value in later.items() if value is None}
    return Post(
        **{column: value for column, value in later.items() if value is not None},
        thread_id=ids["thread_id"],
        post_id=ids["post_id"],
        body=body,
        title=texts.get("title"),
        author_id=texts.get("author_id"),
        author_name=texts.get("author_name"),
        created_at=_date(known.get("created_at"), date_order),
        parent_id=None if ids["parent_id"].lower() in NOTHING else ids["parent_id"],
        accepted=_truth("accepted", known.get("accepted")),
        forum=texts.get("forum"),
        url=texts.get("url"),
        cites=_cites(known.get("cites")),
        members_only=_truth("members_only", known.get("members_only")),
        site=texts.get("site"),
        extra=extra or None,
    )


def _later_value(column: str, value: Any, body: str) -> Any:
    """None if the value is not what we mean by this column. It is then kept like any unknown key's."""
    if column == "post_number":
        return int(number[1]) if (number := POST_NUMBER.fullmatch(str(value).strip())) else None
    if column == "parent_missing":
        return TRUTHS.get(str(value).lower())
    if isinstance(value, list | dict) and _is_too_deep(value):
        raise ValueError(f"{column} is nested more than {MAX_JSON_DEPTH} deep")
    try:
        marks = msgspec.convert(value, Formatting)
    except msgspec.ValidationError:
        return None
    # The body was edited by hand. What its marks name may be what was to go.
    return marks if fits(marks, 0, len(body)) else ()


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [member for each in members for member in each if isinstance(member, list | dict)]):
            return False
    return True


@lru_cache(maxsize=1024)
def column_of(name: str) -> str:
    """ "Thread ID" and "threadId" are thread_id."""
    return COLUMN_BY_LETTERS.get(re.sub(r"[\s_\ufeff-]", "", name).lower(), name)


def _text(column: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise ValueError(
            f"{column} must be text, not a JSON {'array' if isinstance(value, list) else 'object'}"
        )
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    return "" if value is None else str(value)


def _id(column: str, value: Any) -> str:
    text = _text(column, value).strip()
    if ROUNDED_NUMBER.fullmatch(text) or (isinstance(value, float) and abs(value) > 2**53):
        raise ValueError(f"{column} {text} was rounded by a spreadsheet; save that column as text")
    if len(text) > MAX_ID_CHARACTERS or CONTROL_CHARACTER.search(text) or isinstance(value, bool):
        raise ValueError(
            f"{column} {text[:40]!r} is not an id: one line of up to {MAX_ID_CHARACTERS:,} characters"
        )
    return text


def _date(value: Any, order: str) -> str | None:
    text = _text("created_at", value).strip()
    if text.lower() in NOTHING or text.startswith("0000-00-00"):
        return None
    return parse_date(text, order)


def _truth(column: str, value: Any) -> bool:
    text = _text(column, value)
    if (truth := TRUTHS.get(text.strip().lower())) is None:
        raise ValueError(f"{column} is {text[:40]!r}; write true or false")
    return truth


def _cites(value: Any) -> tuple[str, ...]:
    cited = value if isinstance(value, list) else re.findall(r"[^\s,;\[\]\"']+", _text("cites", value))
    return tuple(_id("cites", post_id) for post_id in cited)


def _order_of_file(path: Path, settings: ImportSettings) -> str:
    """01/02/2024 is not ambiguous in a file that also holds 13/02/2024."""
    if not path.is_file():  # a pipe cannot be read again
        return "auto"
    rows = read_rows(path, settings.text_encoding, REQUIRED, column_of)
    return order_shown_by(
        str(value) for _, row in rows for key, value in row.items() if column_of(key) == "created_at"
    )
