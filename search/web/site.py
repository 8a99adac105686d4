"""What the views of one running site share."""

import mimetypes
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from flask import current_app, request, url_for

from threadseek.forum.errors import InputError
from threadseek.forum.settings import Settings, SiteSettings
from threadseek.search.searcher import Searcher

EXTENSION = "threadseek"


@dataclass(frozen=True, slots=True)
class Site:
    settings: Settings
    searcher: Searcher


def current_site() -> Site:
    return cast(Site, current_app.extensions[EXTENSION])


def searcher() -> Searcher:
    return current_site().searcher


def check_site_settings(site: SiteSettings) -> None:
    if site.logo:
        is_image = (mimetypes.guess_type(site.logo)[0] or "").startswith("image/")
        if not (is_image and Path(site.logo).expanduser().is_file()):
            raise InputError(site.logo, "the setting site.logo must name an image file")
    address = urlsplit(site.public_url)
    if site.public_url and not (address.scheme in ("http", "https") and address.netloc):
        raise InputError(site.public_url, "the setting site.public_url must begin with http:// or https://")


def path_prefix(site: SiteSettings) -> str:
    """The path that the site lives under: "" or, say, "/search"."""
    path = (site.path_prefix or urlsplit(site.public_url).path).strip("/")
    return f"/{path}" if path else ""


def public_url(endpoint: str, **values: Any) -> str:
    """A whole address, for documents that are read away from the site."""
    origin = urlsplit(current_site().settings.site.public_url or request.host_url)
    return f"{origin.scheme}://{origin.netloc}{url_for(endpoint, **values)}"
