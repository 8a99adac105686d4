"""Who sent a mail, also when the list has put its own address in From."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

from threadseek.forum.importers.mail.addresses import SCRAMBLED, mask_all, plain_address, word_for_at

MAILBOX = re.compile(r"(?P<name>.*)<(?P<address>[^<>]*)>.*|(?P<bare>[^(]*)(?:\((?P<comment>.*)\))?.*")
LISTED_MAILBOX = re.compile(r'(?:"[^"]*"|[^,])+')
VIA = re.compile(r"[ (]+(?:via|vía|über|a través de|através de|tramite|через|przez) .*")
YAHOO_SENDER = re.compile(r"(.*?) ?(\S+@\S+) \[[\w-]+\]")  # Ann Lee ann@example.com [potters]
# ann=example.com@groups.io, ann=40example.com@dmarc.ietf.org, ann@example.com.INVALID
WRAPPED_ADDRESS = re.compile(
    r"([^@]+?)=(?:40)?([\w-]+(?:\.[\w-]+)+)@.*|([^@]+)@(.+\.(?:com|org|net|edu|gov|[a-z]{2}))\.invalid"
)
ORIGINAL_HEADERS = ("x-original-sender", "x-mailfrom")
LIST_HEADERS = ("list-post", "x-beenthere", "x-mailing-list", "mailing-list")
SENDER_ID = re.compile(r"u[0-9a-f]{12}")


@dataclass(frozen=True, slots=True)
class Sender:
    name: str  # it does not give the address away
    address: str  # empty if the list has kept it to itself
    at: str | None  # the word that the archive wrote for @
    written_id: str | None  # the id of From as it stands, which removals made by version 0.1 hold

    @property
    def id(self) -> str | None:
        return sender_id(self.address) if self.address else None


def sender_id(address: str) -> str:
    return _hashed(_unwrapped(plain_address(address)))


def find_sender(header: Callable[[str], str]) -> Sender:
    """`header` gives a header's decoded value by its name in lower case."""
    written_name, written = _mailbox(header("from"))
    at = word_for_at(written)
    name, address = _without_addresses(VIA.sub("", written_name), at), plain_address(written)
    own = address
    if original := _mailbox(header("x-original-from"))[1]:
        own = plain_address(original)
    elif _is_lists(address, written_name, header):
        own = _original_address(written_name, name, address, header)
    own = _unwrapped(own)
    nameless = name.endswith("---")  # Mailman's "ann--- via Potters"
    if nameless and not own:
        own = written_name  # three letters would not tell such senders apart
    if nameless or (own and not name):
        name = (name.rstrip("-") or own.partition("@")[0])[:3] + "…"
    key = written_name if " via " in written_name else written if own == _unwrapped(address) else ""
    return Sender(name, own, at, _hashed(_as_written(key)) if key else None)


def _hashed(key: str) -> str:
    return "u" + sha256(key.encode(errors="replace")).hexdigest()[:12]


def _as_written(key: str) -> str:
    return re.sub(" at | using ", "@", key.strip(" <>").lower())


def _unwrapped(address: str) -> str:
    wrapped = WRAPPED_ADDRESS.fullmatch(address)
    return "@".join(filter(None, wrapped.groups())) if wrapped else address


def _mailbox(value: str) -> tuple[str, str]:
    """The name and the address, as they are written."""
    match = MAILBOX.fullmatch(value)
    assert match
    address = (match["address"] or match["bare"] or "").strip()
    name = (match["name"] or match["comment"] or "").replace("\\", "").strip(" '\"")
    if not name and "@" not in plain_address(address):
        name = (match["bare"] or "").strip()
    return name, address


def _without_addresses(name: str, at: str | None) -> str:
    name = name.strip(" '\"")
    if at:
        name = re.sub(rf" {re.escape(at)} (?=[\w-]+\.\w)", "@", name)
    if SCRAMBLED.fullmatch(name):
        return ""
    if yahoo := YAHOO_SENDER.fullmatch(name):
        name = yahoo[1]
    return mask_all(re.sub(r"\S*@\S*|\(\s*\)", "", name)).strip(" '\"")


def _is_lists(address: str, name: str, header: Callable[[str], str]) -> bool:
    """Whether From holds the list's address, as DMARC makes lists write it."""
    if any(address == plain_address(own) for key in LIST_HEADERS for own in SCRAMBLED.findall(header(key))):
        return True
    if _unwrapped(address) != address:
        return False
    if "dmarc-request@" in address or ("@yahoogroup" in address and YAHOO_SENDER.fullmatch(name)):
        return True
    # "Ann via Gmail <ann@example.com>" is her own choice of name.
    via = VIA.search(name)
    return bool(via and (_is_named_after(address, via[0]) or not _is_named_after(address, name)))


def _is_named_after(address: str, name: str) -> bool:
    local = address.lower().partition("@")[0]
    return any(word in local for word in re.findall(r"\w{3,}", name.lower()))


def _original_address(written_name: str, name: str, lists: str, header: Callable[[str], str]) -> str:
    """Lists keep it in a header of their own, in the name, or in Reply-To or Cc."""
    candidates = [_mailbox(header(key))[1] for key in ORIGINAL_HEADERS] + SCRAMBLED.findall(written_name)
    for key in ("reply-to", "cc"):
        for listed in LISTED_MAILBOX.findall(header(key)):
            listed_name, address = _mailbox(listed.strip())
            # Others stand there too, so the name must be the sender's.
            if (name and name == listed_name) or (not listed_name and _is_named_after(address, name)):
                candidates.append(address)
    addresses = map(plain_address, candidates)
    return next((address for address in addresses if "@" in address and address != lists), "")
