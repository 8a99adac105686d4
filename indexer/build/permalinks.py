"""Links in posts, and what the forum platforms' address patterns say they point to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np

from threadseek.forum.batch import Batch
from threadseek.forum.text.line_kinds import LAST_OWN_KIND

CONTEXT_CHARACTERS = 160  # on each side of a link
ADDRESS = re.compile(r"://([^\s/<>\"'\])]{1,255})(/[^\s<>\"\])]{0,2000})")
PATTERNS = re.compile(
    r"""
      /t/(?:(?P<discourse_slug>(?!\d+(?:/\d+)?/?(?:$|[?\#]))[^/?\#]+)/)?(?P<discourse_thread>\d+)
        (?:/(?P<discourse_number>\d+))?(?![\w-])
    | /(?:viewtopic|showthread|showpost)\.php\?(?:[^\#]*?[&;])?(?:p|pid|postid)=(?P<php_post>\d+)
    | /(?:viewtopic|showthread)\.php\?(?:(?:[^\#]*?[&;])?(?:t|tid|threadid)=)?(?P<php_thread>\d+)
    | /index\.php\?(?:topic=\d+\.msg|msg=)(?P<smf_post>\d+)
    | /index\.php[?/]topic[=,](?P<smf_thread>\d+)
    | /threads/(?:(?P<xenforo_slug>[^/]+)\.)?(?P<xenforo_thread>\d+)(?:/.*?post-(?P<xenforo_post>\d+))?
    | /(?:posts|a|p)/(?P<short_post>\d+)(?![\w-])
    | /(?:questions|q)/(?P<stack_thread>\d+)(?:/(?P<stack_slug>[a-z][^/?\#]*)(?:/(?P<stack_post>\d+))?)?
    | /r/[^/]+/comments/(?P<reddit_thread>\w+)(?:/(?P<reddit_slug>[^/?\#]+)(?:/(?P<reddit_post>\w+))?)?
    | /read\.cgi/[^/]+/(?P<board_thread>\d+)(?:/(?P<board_number>\d+))?
    """,
    re.VERBOSE,
)


@dataclass(slots=True)
class Link:
    post: int  # in its batch
    host: str
    address: str
    span: tuple[int, int]  # of the address, in the batch's text
    context: str  # the words around it
    # What the pattern says, with ids as the source has them:
    thread_id: str | None = None
    post_id: str | None = None
    number: int | None = None  # counted from 1 within the thread
    slug: str | None = None


def split_address(url: str) -> tuple[str, str]:
    """The host, and the whole address without the differences that lead to the same page."""
    match = ADDRESS.search(url)
    return _normalised(match) if match else ("", "")


def find_links(batch: Batch) -> Iterator[Link]:
    """The links in the posts' own words that fit a pattern, or stay on the host of the post's own url."""
    text, layout = batch.bodies.text, batch.layout
    characters = batch.bodies.characters
    slashes = np.flatnonzero(characters[1:-1] == ord("/"))
    colons = slashes[(characters[slashes] == ord(":")) & (characters[slashes + 2] == ord("/"))]
    colons = colons[layout.kinds[layout.line_starts.searchsorted(colons, "right") - 1] <= LAST_OWN_KIND]
    posts = batch.bodies.text_starts.searchsorted(colons, "right") - 1
    for colon, post in zip(colons.tolist(), posts.tolist(), strict=True):
        match = ADDRESS.match(text, colon)
        if match is None:
            continue
        pattern, own_url = PATTERNS.search(match[2]), batch.posts[post].url
        if pattern is None and not own_url:
            continue
        host, address = _normalised(match)
        if pattern is None and host != split_address(own_url or "")[0]:
            continue
        start, end = batch.bodies.text_starts[post : post + 2].tolist()
        before = text[max(start, colon - CONTEXT_CHARACTERS) : colon]
        after = text[match.end() : min(end, match.end() + CONTEXT_CHARACTERS)]
        found = (
            {name.split("_")[1]: value for name, value in pattern.groupdict().items() if value}
            if pattern
            else {}
        )
        number = int(found["number"][:9]) if "number" in found else None
        context = re.sub(
            r"https?(://\S*|$)", " ", f"{before.removesuffix('https').removesuffix('http')} {after}"
        )
        yield Link(
            post,
            host,
            address,
            match.span(),
            context,
            found.get("thread"),
            found.get("post"),
            number,
            found.get("slug"),
        )


def _normalised(match: re.Match[str]) -> tuple[str, str]:
    host = match[1].lower().removeprefix("www.")
    path = re.sub(r"[?&](?:u|sid|s|utm_\w+)=[^&#]*", "", match[2].replace("&amp;", "&"))
    return host, host + unquote(path).rstrip(".,;:!?/")
