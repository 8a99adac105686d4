"""One e-mail as a post."""

import re
from base64 import b32encode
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
from threadseek.forum.importers.mail.addresses import mask_addresses
from threadseek.forum.importers.mail.attachments import SCRUBBED, scrubbed_files, with_files
from threadseek.forum.importers.mail.body import decode, file_names, readable_text
from threadseek.forum.importers.mail.senders import find_sender
from threadseek.forum.importers.markup.text import Attachment, LimitError, Text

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
# The parser takes any other line for the end of the head, and would miss the headers below it.
STRAY_LINE = re.compile(rb"\n(?![!-9;-~]+:|[ \t]|\r?\n|From |\Z)")
SPACED_NAME = re.compile(rb"(?m)^([\w-]+)[ \t]+:")
NO_ARCHIVE_LINE = re.compile(r"\s*x-no-archive: *yes", re.IGNORECASE)  # for those who cannot set a header
UNWANTED_LABELS = frozenset({"spam", "trash", "draft", "drafts", "chat"})


class LeftOutError(Exception):
    """One message cannot be used; the rest of the list can."""

    def __init__(self, reason: str, withdraws: bool = False) -> None:
        super().__init__(reason)
        self.withdraws = withdraws  # a stored copy of it must go too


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
        self._mended_head = STRAY_LINE.sub(b"\n ", SPACED_NAME.sub(rb"\1:", raw[: self._body_start]))
        self._head = _PARSER.parsebytes(self._mended_head, headersonly=True)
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

    def is_deleted(self) -> bool:
        expunged = re.fullmatch("[0-9a-f]{3}[89a-f]", self._header("x-mozilla-status"), re.IGNORECASE)
        labels = {label.strip().lower() for label in self._decoded("x-gmail-labels").split(",")}
        marked = "D" in self._header("x-status") or "x-imap" in self._headers
        return bool(expunged or marked or labels & UNWANTED_LABELS)

    def to_post(self, list_tag: str | None, base_url: str) -> Mail:
        if self._forbids_archiving() or NO_ARCHIVE_LINE.match((text := self._text()).body):
            raise LeftOutError("the sender asked not to archive it", withdraws=True)
        sender = find_sender(self._decoded)
        references = self._references()
        bare_subject = self._subject[len(self._prefixes) :]
        tags = [tag for tag in TAG.findall(REPLY_PREFIX.sub("", self._prefixes)) if tag != list_tag]
        title = "".join(f"[{tag}] " for tag in tags) + bare_subject
        list_id = MESSAGE_ID.search(self._header("list-id"))
        sent = self._sent()
        text = text.edited(lambda words: mask_addresses(words, sender.address, sender.at))
        return Mail(
            thread_id=self.post_id,
            post_id=self.post_id,
            body=text.body,
            formatting=text.formatting,
            title=mask_addresses(title, sender.address, sender.at) or None,
            author_id=sender.id,
            author_name=sender.name or None,
            created_at=sent,
            parent_id=references[-1] if references else None,
            forum=list_id[1].partition(".")[0] if list_id else list_tag,
            url=self._url(base_url.rstrip("/"), sent),
            references=references,
            subject=bare_subject.casefold(),
            is_reply=bool(references or REPLY_PREFIX.search(self._prefixes)),
            conversation=self._header("x-gm-thrid") or None,
            former_author_id=sender.written_id,
        )

    def _header(self, name: str) -> str:
        if not (value := self._headers.get(name)):
            return ""
        return " ".join(value.encode("ascii", "surrogateescape").decode(self._encoding, "replace").split())

    def _forbids_archiving(self) -> bool:
        """Mailman honours X-No-Archive whatever it says. Archive is Usenet's, and Restrict MHonArc's."""
        refused = any(re.match(r"no\b", self._header(name).lower()) for name in ("x-archive", "archive"))
        return refused or "x-no-archive" in self._headers or "no-external-archive" in self._header("restrict")

    def _decoded(self, name: str) -> str:
        value = self._header(name)
        if "\ufffd" in value or "\x1b$" in value:  # written unencoded, in the character set of the body
            raw = self._headers[name].encode("ascii", "surrogateescape")
            with suppress(ValueError, TypeError):
                value = " ".join(decode(raw, self._head.get_content_charset(), self._encoding).split())
        return self._decoded_words(value)

    def _decoded_words(self, value: str) -> str:
        if "=?" not in value:
            return value
        try:
            parts = decode_header(value)
        except HeaderParseError:
            return value
        # decode_header hands back the plain stretches in this escaped form.
        texts = (
            part if isinstance(part, str) else decode(part, charset or "raw-unicode-escape", self._encoding)
            for part, charset in parts
        )
        return " ".join("".join(texts).split())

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

    def _text(self) -> Text:
        try:
            if self._head.get_content_maintype() in ("multipart", "message"):
                if len(MULTIPART.findall(self._raw)) > MAX_MULTIPARTS:
                    raise LeftOutError("MIME parts nested too deeply")
                whole = _PARSER.parsebytes(self._mended_head + self._raw[self._body_start :])
            else:  # the parser would take the body line by line
                whole = self._head
                whole.set_payload(self._raw[self._body_start :].decode("ascii", "surrogateescape"))
            text = readable_text(whole, self._encoding)
            files = [Attachment(self._decoded_words(name)) for name in file_names(whole)]
        except RecursionError:
            raise LeftOutError("MIME parts nested too deeply") from None
        except LimitError as error:
            raise LeftOutError(error.reason) from None
        except (ValueError, TypeError, LookupError):  # the email package, on malformed parameters
            raise LeftOutError("malformed MIME headers") from None
        files += scrubbed_files(text.body)
        return with_files(text.edited(lambda words: SCRUBBED.sub("", words).rstrip().lstrip("\n")), files)


def _post_id(message_id: str) -> str:
    """A Message-ID often holds its sender's address or host."""
    return sha256(message_id.replace(" at ", "@").replace(" ", "").encode()).hexdigest()[:16]


def _pipermail_month(sent: str) -> str:
    return f"{sent[:4]}-{MONTHS[int(sent[5:7]) - 1].title()}"
