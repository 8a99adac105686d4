"""Requests to a Discourse site, always as a logged-out visitor."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx
import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.sql.tables import MAX_ROW_BYTES as MAX_RESPONSE_BYTES

_ATTEMPTS = 8
_ATTEMPTS_WITHOUT_CONTACT = 2  # a mistyped address should fail at once
_MAX_WAIT_SECONDS = 900
_TIMEOUT_SECONDS = 60
_HEADERS = {"Accept": "application/json", "User-Agent": "Threadseek (forum search)"}
_FRONT_PAGE = re.compile(r"(/(latest|categories|top)(\.json)?)?/*$")
_RESUME = "Run the import again to resume"
_LOGIN_REQUIRED = (
    "the site shows nothing to logged-out visitors, so nothing was imported. "
    "For its members, import a backup with --read-as member, which makes the archive private."
)
NOT_FOR_GUESTS = (402, 403, 404, 410)  # 402 is a paywall plugin's

Document = TypeVar("Document")


class StatusError(InputError):
    """The request was turned down, by Discourse or by whatever stands before it."""

    def __init__(self, url: str, cause: str, status: int = 0) -> None:
        super().__init__(url, cause)
        self.status = status


class RefusedError(StatusError):
    """Discourse itself says that a guest cannot have this, or that it does not exist."""


class LoginRequiredError(RefusedError):
    pass


class _Failure(msgspec.Struct):
    error_type: str


def site_address(location: str) -> str:
    if "@" in location:
        raise InputError(
            "the site's address", "it is read as a guest, so leave the user name and password out"
        )
    address = _FRONT_PAGE.sub("", re.split("[?#]", location)[0], count=1)
    try:
        if httpx.URL(address).host:
            return address
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(address, "this is not an address; write it as https://forum.example.com")


class Client:
    def __init__(self, address: str) -> None:
        self.address = address
        self._http = httpx.Client(headers=_HEADERS, timeout=_TIMEOUT_SECONDS, auth=httpx.Auth())
        self._attempts = _ATTEMPTS_WITHOUT_CONTACT

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, kind: type[Document]) -> Document:
        try:
            return msgspec.json.decode(self.get_bytes(path), type=kind)
        except (ValueError, RecursionError) as error:
            raise InputError(self.address + path, f"the answer is not Discourse's JSON ({error})") from error

    def get_bytes(self, path: str) -> bytes:
        url = self.address + path
        attempt = 0
        while attempt < self._attempts:
            wait, attempt = 2.0**attempt, attempt + 1
            try:
                response, body = self._fetch(url)
            except httpx.HTTPError as error:
                cause = f"no answer ({error or type(error).__name__})"
            else:
                self._attempts, cause = _ATTEMPTS, f"HTTP {response.status_code}"
                if response.next_request:
                    url, wait, cause = self._redirected(response), 0, "too many redirects"
                elif response.status_code == 429 or response.is_server_error:
                    wait = _retry_after(response.headers.get("Retry-After", ""), wait)
                elif response.status_code != 200:
                    raise _refusal(url, response.status_code, body)
                else:
                    return body
            if wait > _MAX_WAIT_SECONDS:
                raise InputError(url, f"the site asks us to wait {wait:,.0f} seconds. {_RESUME} after that.")
            if attempt < self._attempts:
                time.sleep(wait)
        raise InputError(url, f"{cause} after {attempt} attempts. {_RESUME}.")

    def _fetch(self, url: str) -> tuple[httpx.Response, bytes]:
        body = bytearray()
        with self._http.stream("GET", url) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    raise InputError(url, f"the answer is longer than {MAX_RESPONSE_BYTES >> 20} MB")
        return response, bytes(body)

    def _redirected(self, response: httpx.Response) -> str:
        """The site may not send us to another server."""
        here = response.url
        there = here.join(response.headers["Location"]).copy_with(userinfo=b"")
        if (there.host, there.port) != (here.host, here.port):
            raise InputError(here, f"it redirects to {there}; if the forum has moved, import its new address")
        return str(there)


def _retry_after(header: str, otherwise: float) -> float:
    """The header holds seconds or a date (RFC 9110, section 10.2.3)."""
    try:
        if header.replace(".", "", 1).isdecimal():
            return float(header)
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return otherwise


def _refusal(url: str, status: int, body: bytes) -> StatusError:
    """Only Discourse's own JSON says anything about a topic. A proxy's or a firewall's answer does not."""
    try:
        kind = msgspec.json.decode(body, type=_Failure).error_type
    except (ValueError, RecursionError):
        kind = ""
    if status == 403 and kind == "not_logged_in":
        return LoginRequiredError(url, _LOGIN_REQUIRED, status)
    advice = f"{_RESUME}, or check that this is the front page of a public Discourse site."
    if status in NOT_FOR_GUESTS and kind in ("not_found", "invalid_access"):
        return RefusedError(url, f"HTTP {status}. {advice}", status)
    return StatusError(url, f"HTTP {status}, perhaps from a proxy or firewall. {advice}", status)
