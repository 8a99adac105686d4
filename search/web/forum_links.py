"""The forum that this site serves: where it is, and which other sites' pages may call us."""

import re
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import numpy as np

from threadseek.forum.errors import EngineError
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.search.results import Hit
from threadseek.search.snapshot import Snapshot
from threadseek.search.web.display import web_address
from threadseek.search.web.site import current_site, searcher

SAMPLED_THREADS = 20
# A forum's home ends where its software's own part of a post's address begins.
HOME = re.compile(
    r"(https?://[\w.:-]+)(?![^/?#])(?:(/[^?#\s]*?)??/(?:\w+\.php|t/|threads/|posts/))?", re.IGNORECASE
)

_homes: WeakKeyDictionary[Snapshot, str] = WeakKeyDictionary()


def forum_url() -> str:
    """As the settings say, or else as most of the newest threads do. Empty if nothing does."""
    settings = current_site().settings
    if named := web_address(settings.site.forum_url or settings.importing.base_url):
        return named
    with suppress(EngineError):
        snapshot = searcher().last_snapshot or searcher().snapshot()
        if snapshot not in _homes:
            _homes[snapshot] = _usual_home(snapshot)
        return _homes[snapshot]
    return ""


def allowed_origins() -> list[str]:
    addresses = (forum_url(), *current_site().settings.site.allowed_origins)
    return [origin_of(address) for address in addresses if address]


def origin_of(address: str) -> str:
    """As a browser writes it in the Origin header."""
    parts = urlsplit(address.strip().lower())
    host = parts.netloc.rpartition("@")[2].removesuffix(
        {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    )
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    return f"{parts.scheme}://{host}"


def result_url(hit: Hit, here: str) -> str:
    """Where a result leads: `here`, unless the owner prefers the forum's own page and the post has one."""
    return (current_site().settings.site.open_results == "forum" and web_address(hit.url)) or here


def _usual_home(snapshot: Snapshot) -> str:
    newest = snapshot.index.by_date(np.zeros(0, np.int64), UNCONDITIONAL, True, SAMPLED_THREADS)
    matches = (HOME.match(thread.posts[0].url or "") for thread in snapshot.documents(newest) if thread)
    homes = Counter(f"{match[1]}{match[2] or ''}/" for match in matches if match)
    return max(homes, key=homes.__getitem__, default="")
