"""One e-mail as a post."""

import email.message
import re
from base64 import b32encode
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from hashlib import sha1, sha256
from urllib.parse import quote

from threadseek.forum.archive.mail_threads import Mail
from threadseek.forum.importers.io.dates import MONTHS, iso_date
from threadseek.forum.importers.mail.senders import (
    ADDRESS,
    mask_addresses,
    mask_all,
    plain_address,
    sender_id,
)
from threadseek.forum.importers.markup.text import LimitError

MAX_HEADER_CHARACTERS = 2_000  # more is cut off: the email package takes quadratic time on some headers
MAX_MULTIPARTS = 50  # and it tests each line against every open boundary
MAX_REFERENCES = 50
HEAD_END = re.compile(rb"\r?\n\r?\n")
MULTIPART = re.compile(rb"\ncontent-type:\s*multipart/", re.IGNORECASE)
MESSAGE_ID = re.compile(r"<([^<>]+)>")
TAG = re.compile(r"\[([^\[\]]{1,40})\]\s*")
REPLY_WORD = r"(?:re|aw|sv|vs|antw|odp|r[eé]f?|res|回复|答复)\s*(?:\[\d+\]|\(\d+\))?\s*[:：]\s*"
REPLY_PREFIX = re.compile(REPLY_WORD, re.IGNORECASE)
PREFIXES = re.compile(rf"(?:{REPLY_WORD}|{TAG.pattern})*+", re.IGNORECASE)
SENDER = re.compile(r"(?P<name>.*)<(?P<address>[^<>]*)>.*|(?P<bare>[^(]*)(?:\((?P<comment>.*)\))?.*")
SCRUBBED = re.compile(r"^-+ next part -+\n.* was scrubbed\.\.\.\n(?:[\w-]+ ?:.*\n?)*", re.MULTILINE)


class LeftOutError(Exception):
    """One message cannot be used; the rest of the list can."""


class _ShortHeaders(Compat32):
    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value if name.lower() == "references" else value[:MAX_HEADER_CHARACTERS]


_PARSER = BytesParser(policy=_ShortHeaders())


class Message:
    def __init__(self, raw: bytes, encoding: str) -> None:
        self._encoding = encoding
        self._raw = raw
        head_end = HEAD_END.search(raw)
        self._body_start = head_end.end() if head_end else len(raw)
        self._head = _PARSER.parsebytes(raw[: self._body_start], headersonly=True)
        self._headers = {name.lower(): value for name, value in reversed(list(self._head.raw_items()))}
        if not {"from", "subject", "message-id"} & self._headers.keys():
            raise LeftOutError("no mail headers")
        self._subject = self._decoded("subject")
        self._prefixes = match[0] if (match := PREFIXES.match(self._subject)) else ""
        written_id = self._header("message-id")
        self._message_id = (MESSAGE_ID.findall(written_id) or [written_id])[0]
        content = "".join(self._header(name) for name in ("from", "date", "subject"))
        self.post_id = _post_id(
            self._message_id or content + sha256(raw[self._body_start :].strip()).hexdigest()
        )

    @property
    def first_tag(self) -> str | None:
        tags = TAG.findall(REPLY_PREFIX.sub("", self._prefixes))
        return tags[0] if tags else None

    def reason_to_hide(self) -> str | None:
        if self._header("x-no-archive").lower() == "yes" or self._header("x-archive").lower() == "no":
            return "the sender asked not to archive it"
        expunged = re.fullmatch("[0-9a-f]{3}[89a-f]", self._header("x-mozilla-status"), re.IGNORECASE)
        if expunged or "D" in self._header("x-status") or "x-imap" in self._headers:
            return "deleted or a draft"
        return None

    def to_post(self, list_tag: str | None, base_url: str) -> Mail:
        address, name = self._sender()
        references = self._references()
        bare_subject = self._subject[len(self._prefixes) :]
        tags = [tag for tag in TAG.findall(REPLY_PREFIX.sub("", self._prefixes)) if tag != list_tag]
        list_id = MESSAGE_ID.search(self._header("list-id"))
        sent = self._sent()
        return Mail(
            thread_id=self.post_id,
            post_id=self.post_id,
            body=mask_addresses(self._text(), address),
            title=mask_addresses("".join(f"[{tag}] " for tag in tags) + bare_subject, address) or None,
            # A list that rewrites senders to "Ann via List" gives them all its own address.
            author_id=sender_id(name if " via " in name else address) if address else None,
            author_name=mask_all(name.partition(" via ")[0].strip("'\"")) or None,
            created_at=sent,
            parent_id=references[-1] if references else None,
            forum=list_id[1].partition(".")[0] if list_id else list_tag,
            url=self._url(base_url.rstrip("/"), sent),
            references=references,
            subject=bare_subject.casefold(),
            is_reply=bool(references or REPLY_PREFIX.search(self._prefixes)),
        )

    def _header(self, name: str) -> str:
        value = self._headers.get(name, "")
        return " ".join(value.encode("ascii", "surrogateescape").decode(self._encoding, "replace").split())

    def _decoded(self, name: str) -> str:
        value = self._header(name)
        if "=?" not in value:
            return value
        try:
            parts = decode_header(value)
        except HeaderParseError:
            return value
        # decode_header hands back the plain stretches in this escaped form.
        texts = (
            part if isinstance(part, str) else self._decode(part, charset or "raw-unicode-escape")
            for part, charset in parts
        )
        return " ".join("".join(texts).split())

    def _decode(self, data: bytes, charset: str | None) -> str:
        """Mail that declares ASCII, or nothing, is in the encoding that the settings name."""
        if charset and "ascii" not in charset:
            with suppress(LookupError, ValueError):
                return data.decode(charset, "replace").encode(errors="replace").decode()
        return data.decode(self._encoding, "replace")

    def _sender(self) -> tuple[str, str]:
        """The address, and a name that does not give it away."""
        match = SENDER.fullmatch(self._decoded("from"))
        assert match
        address = plain_address(match["address"] or match["bare"] or "")
        name = (match["name"] or match["comment"] or "").replace("\\", "").strip(" '\"")
        if not name and "@" not in address:
            name = (match["bare"] or "").strip()
        if address and (not name or "@" in name or ADDRESS.fullmatch(name)):
            name = re.sub(r"\S*@\S*|\(\s*\)", "", "" if ADDRESS.fullmatch(name) else name).strip()
            name = name or address.partition("@")[0][:3] + "…"
        return address, name

    def _references(self) -> tuple[str, ...]:
        ids = MESSAGE_ID.findall(self._header("references"))
        # Older programs write prose here, with the earlier sender's address in the same brackets as an id.
        answered = self._header("in-reply-to")
        named = MESSAGE_ID.findall(answered)
        if named and answered.startswith("<"):
            ids.append(named[0])
        elif named and not ids and answered.endswith(">"):
            ids.append(named[-1])
        latest_first = dict.fromkeys(_post_id(message_id) for message_id in reversed(ids))
        ancestors = [post_id for post_id in reversed(latest_first) if post_id != self.post_id]
        return (*ancestors[:1], *ancestors[1:][-MAX_REFERENCES:])

    def _sent(self) -> str | None:
        envelope = " ".join((self._head.get_unixfrom() or "").split()[-5:])
        for written in (self._header("date"), envelope):
            with suppress(ValueError, OverflowError, TypeError, IndexError):
                return iso_date(parsedate_to_datetime(written))
        return None

    def _url(self, base_url: str, sent: str | None) -> str | None:
        archived_at = self._header("archived-at").strip("<>").replace(" ", "")
        if archived_at.startswith(("http://", "https://")):
            return archived_at
        if not base_url or not self._message_id:
            return None
        if "/pipermail/" in base_url:  # its page numbers cannot be derived, so this is the month's index
            return f"{base_url}/{_pipermail_month(sent)}/thread.html" if sent else base_url
        if "/list/" in base_url:  # HyperKitty
            return f"{base_url}/message/{b32encode(sha1(self._message_id.encode()).digest()).decode()}/"
        return f"{base_url}/{quote(self._message_id, safe='')}/"  # public-inbox

    def _text(self) -> str:
        try:
            if self._head.get_content_maintype() == "multipart":
                if len(MULTIPART.findall(self._raw)) > MAX_MULTIPARTS:
                    raise LeftOutError("MIME parts nested too deeply")
                whole = _PARSER.parsebytes(self._raw)
            else:  # the parser would take the body line by line
                whole = self._head
                whole.set_payload(self._raw[self._body_start :].decode("ascii", "surrogateescape"))
            text = "\n\n".join(self._readable_parts(whole))
        except RecursionError:
            raise LeftOutError("MIME parts nested too deeply") from None
        except LimitError as error:
            raise LeftOutError(error.reason) from None
        except (ValueError, TypeError, LookupError):  # the email package, on malformed parameters
            raise LeftOutError("malformed MIME headers") from None
        return SCRUBBED.sub("", text.replace("\r\n", "\n")).rstrip().lstrip("\n")

    def _readable_parts(self, part: email.message.Message) -> Iterator[str]:
        """Attachments and forwarded messages are not the post's words."""
        kind, payload = part.get_content_type(), part.get_payload()
        if part.get_content_disposition() == "attachment":
            return
        if kind.startswith("multipart/") and isinstance(payload, list):
            children = [child for child in payload if isinstance(child, email.message.Message)]
            if kind != "multipart/alternative":
                for child in children:
                    yield from self._readable_parts(child)
                return
            children.sort(key=lambda child: child.get_content_type() != "text/plain")
            texts = ("\n\n".join(self._readable_parts(child)) for child in children)
            yield next((text for text in texts if text.strip()), "")
        elif kind in ("text/plain", "text/html") or kind.startswith("multipart/"):  # the last, if flattened
            data = part.get_payload(decode=True)
            text = self._decode(data if isinstance(data, bytes) else b"", part.get_content_charset())
            if kind == "text/html":
                from threadseek.forum.importers.markup.html import html_to_text

                text = html_to_text(text).body
            yield text


def _post_id(message_id: str) -> str:
    """A Message-ID often holds its sender's address or host."""
    return sha256(message_id.replace(" at ", "@").replace(" ", "").encode()).hexdigest()[:16]


def _pipermail_month(sent: str) -> str:
    return f"{sent[:4]}-{MONTHS[int(sent[5:7]) - 1].title()}"
