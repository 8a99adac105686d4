"""What the views of one running site share."""

import mimetypes
import re
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from flask import current_app, request, url_for

from threadseek.forum.errors import InputError
from threadseek.forum.settings import Settings, SiteSettings
from threadseek.search.searcher import Searcher
from threadseek.search.usage.log import SearchLog

EXTENSION = "threadseek"
WEB_ADDRESS = re.compile(r"https?://(?:[\w.@:-]+|\[[\da-f:]+\](?::\d+)?)(?![^/?#])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Site:
    settings: Settings
    searcher: Searcher
    log: SearchLog | None  # only once there is an owner's password


def current_site() -> Site:
    return cast(Site, current_app.extensions[EXTENSION])


def searcher() -> Searcher:
    return current_site().searcher


def check_site_settings(site: SiteSettings) -> None:
    if site.logo:
        is_image = (mimetypes.guess_type(site.logo)[0] or "").startswith("image/")
        if not (is_image and Path(site.logo).expanduser().is_file()):
            raise InputError(site.logo, "the setting site.logo must name an image file")
    if site.style_sheet and not Path(site.style_sheet).expanduser().is_file():
        raise InputError(site.style_sheet, "the setting site.style_sheet must name a CSS file")
    if site.colour and not re.fullmatch("#([0-9a-fA-F]{3}){1,2}", site.colour):
        raise InputError(site.colour, 'the setting site.colour must be written like "#0b6e4f"')
    addresses = {
        "public_url": [site.public_url],
        "forum_url": [site.forum_url],
        "allowed_origins": [*site.allowed_origins],
    }
    for name, values in addresses.items():
        for address in values:
            if address and not WEB_ADDRESS.match(address.strip()):
                raise InputError(
                    address, f"the setting site.{name} must begin with http:// or https://, and name one host"
                )
    for proxy in site.proxies:
        try:
            ip_network(proxy.strip(), strict=False)
        except ValueError:
            raise InputError(proxy, "the setting site.proxies must list IP addresses or networks") from None


def path_prefix(site: SiteSettings) -> str:
    """The path that the site lives under: "" or, say, "/search"."""
    path = (site.path_prefix or urlsplit(site.public_url).path).strip("/")
    return f"/{path}" if path else ""


def public_url(endpoint: str, **values: Any) -> str:
    """A whole address, for documents that are read away from the site."""
    origin = urlsplit(current_site().settings.site.public_url or request.host_url)
    return f"{origin.scheme}://{origin.netloc}{url_for(endpoint, **values)}"
