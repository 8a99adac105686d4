"""2ch-style boards: a .dat file is a thread, and each of its lines a post."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.dates import iso_date
from threadseek.forum.importers.io.files import plain_name, read_lines
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings, Settings

JAPAN = timezone(timedelta(hours=9))
DELETED = ("あぼーん", "あぼ～ん")
MAX_ANCHOR_RANGE = 10  # ">>1-1000" addresses no one in particular
MAX_ANCHORS = 100

DATE = re.compile(r"(\d{4}|\d\d)/(\d\d?)/(\d\d?)(?:\(.{1,3}\))? ?(\d\d?):(\d\d)(?::(\d\d(?:\.\d{1,6})?))?")
DAILY_ID = re.compile(r"\bID:([\w+/.-]{4,})")
TRIP = re.compile(r"◆[\w+/.]{8,12}")
NAMELESS = re.compile(r"名[もの]?[無な][しきい]|ななし|匿名|^anonymous$|^nameless$", re.IGNORECASE)
BREAK = re.compile(r" ?<br ?/?> ?", re.IGNORECASE)
TAG = re.compile(r"<[^<>]*>")
NUMBERS = r"\d{1,4}(?:[-－ー]\d{1,4})?(?!\d)"
ANCHOR = re.compile(rf"(?:[>＞]{{2}}|≫|^[>＞](?=\d+(?:\s|$)))({NUMBERS}(?:[,，、]{NUMBERS})*)", re.MULTILINE)


def recognises(candidate: Candidate) -> bool:
    return not candidate.is_json and candidate.first_line.count(b"<>") >= 4


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    source = Source(location, "2ch", whole_site=False)
    source.posts = _posts(Path(location), source, settings.importing)
    return source


def _posts(path: Path, source: Source, settings: ImportSettings) -> Iterator[Post]:
    key = plain_name(path).removesuffix(".dat")
    folder = path.resolve().parent
    board = folder.parent.name if folder.name == "dat" else None  # boards publish BOARD/dat/KEY.dat
    encoding = settings.encoding or "cp932"
    # Boards cut names and titles in mid-character, which must not cost the thread.
    lines = read_lines(path, encoding, errors="replace", newline="\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        fields = line.rstrip("\r\n").split("<>")
        if len(fields) < 5:
            raise InputError(path, f"the line has {len(fields)} fields between <>, not 5", number)
        name, _mail, stamp, body, title = fields[:5]
        post_id = f"{key}-{number}"
        if stamp.strip() in DELETED or body.strip() in DELETED:
            source.left_out["deleted"] += 1
            source.withdrawn.append(post_id)
        elif stamp.startswith("Over "):
            source.left_out["the board's own notice"] += 1
        else:
            body = _text(body)
            author_id, author_name = _author(_text(name), stamp)
            yield Post(
                thread_id=key,
                post_id=post_id,
                body=body,
                title=_text(title) if number == 1 else None,
                author_id=author_id,
                author_name=author_name,
                created_at=_date(stamp),
                forum=board,
                post_number=number,
                url=_url(settings.base_url.rstrip("/"), board, f"{key}/{number}"),
                cites=tuple(f"{key}-{cited}" for cited in _anchors(body) if 0 < cited < number),
            )


def _text(markup: str) -> str:
    # html.unescape fails on a number of thousands of digits.
    return html.unescape(re.sub(r"&#\d{9,}", "", TAG.sub("", BREAK.sub("\n", markup)))).strip()


def _author(name: str, stamp: str) -> tuple[str | None, str | None]:
    """A trip or the day's ID tells posters apart. The board's default name alone does not."""
    if signature := TRIP.search(name) or DAILY_ID.search(stamp):
        return signature[0].removeprefix("ID:"), name or None
    return None, None if NAMELESS.search(name) else name or None


def _date(stamp: str) -> str | None:
    """Boards print joke dates on some days; those posts are undated."""
    if match := DATE.match(stamp.strip()):
        year, month, day, hour, minute = map(int, match.groups()[:5])
        year += 0 if year > 99 else 1900 if year > 90 else 2000
        with suppress(ValueError, OverflowError):
            time = timedelta(hours=hour, minutes=minute, seconds=float(match[6] or 0))
            return iso_date(datetime(year, month, day, tzinfo=JAPAN) + time)
    return None


def _anchors(body: str) -> list[int]:
    numbers: dict[int, None] = {}
    for anchor in ANCHOR.finditer(body):
        for part in re.split("[,，、]", anchor[1]):
            bounds = [int(bound) for bound in re.split("[-－ー]", part)]
            if bounds[-1] - bounds[0] < MAX_ANCHOR_RANGE:
                numbers |= dict.fromkeys(range(bounds[0], bounds[-1] + 1))
    return list(numbers)[:MAX_ANCHORS]


def _url(base_url: str, board: str | None, place: str) -> str | None:
    """`base_url` is the board's address, or the server's if the file lies in BOARD/dat."""
    if not base_url:
        return None
    if "/read.cgi/" in base_url:
        return f"{base_url}/{place}"
    server, _, last = base_url.rpartition("/")
    if not server.endswith("/") and board in (None, last):
        return f"{server}/test/read.cgi/{last}/{place}"
    return f"{base_url}/test/read.cgi/{board}/{place}" if board else None
