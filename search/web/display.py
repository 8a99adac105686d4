"""Small values as pages show them. These are the templates' filters."""

import re
from datetime import UTC, datetime
from urllib.parse import quote
from zlib import crc32

from markupsafe import Markup

from threadseek.forum.archive.summary import counted

AVATAR_COLOURS = 8  # .hue0 to .hue7 in site.css
PIPERMAIL_PAGE = re.compile(r"/[0-9]+\.html")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
KANA = re.compile("[\u3041-\u30fa]")


def moment(iso_date: str) -> datetime:
    parsed = datetime.fromisoformat(iso_date)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def date(iso_date: str | None, with_time: bool = False) -> Markup:
    if not iso_date:
        return Markup()
    when = moment(iso_date)
    day, time = f"{when.day} {MONTHS[when.month - 1]} {when.year}", f"{when.hour:02}:{when.minute:02}"
    shown = f"{day}, {time}" if with_time else day  # all from a parsed date, so there is nothing to escape
    return Markup(f'<time datetime="{when.isoformat()}" title="{day}, {time} {when.tzname()}">{shown}</time>')


def number(count: int) -> str:
    return f"{count:,}"


def percent(probability: float) -> str:
    """An estimate is never shown as a certainty."""
    return f"{min(round(100 * probability), 99)}%"


def name(author: str | None) -> str:
    return author or "Anonymous"


def avatar(author: str | None) -> Markup:
    initial = next((letter for letter in author or "" if letter.isalnum()), "?").upper()
    colour = crc32((author or "").encode()) % AVATAR_COLOURS
    return Markup('<span class="avatar hue{}" aria-hidden="true">{}</span>').format(colour, initial)


def anchor(post_id: str) -> str:
    """A post's element id, in characters that read the same in HTML and in an address."""
    return "p-" + quote(post_id, safe=":@").replace("~", "%7E").replace("%", "~")


def web_address(url: str | None) -> str | None:
    """The address if it is safe to link to: `javascript:` and its kind are not."""
    return url if url and url.lower().startswith(("http://", "https://")) else None


def original_label(url: str) -> str:
    """A pipermail archive numbers its pages in a way that a mail does not tell, so links go to an index."""
    if "/pipermail/" not in url or PIPERMAIL_PAGE.search(url):
        return "Original"
    return "Month’s index" if url.endswith(".html") else "List’s archive"


def script_attributes(text: str) -> Markup:
    """Attributes for an element of users' text. Without `lang`, Japanese is drawn with Chinese glyphs."""
    return Markup('dir="auto" lang="ja"' if KANA.search(text) else 'dir="auto"')


FILTERS = (
    date,
    counted,
    number,
    percent,
    name,
    avatar,
    anchor,
    web_address,
    original_label,
    script_attributes,
)
