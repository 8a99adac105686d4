"""Recognise what each source is. An importer, with its libraries, is loaded only when it is needed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType

from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.forum.importers.io.dates import MONTHS
from threadseek.forum.importers.io.files import named_file, plain_name, read_start
from threadseek.forum.importers.source import Source
from threadseek.forum.settings import Settings

IMPORTERS = {  # by the name that --format takes
    **dict.fromkeys(["posts", "jsonl", "csv"], "post_file"),
    **dict.fromkeys(["mail", "mbox", "pipermail", "maildir"], "mail"),
    "stackexchange": "stack_exchange",
    "reddit": "reddit",
    "convokit": "convokit",
    "2ch": "two_channel",
    "discourse": "discourse",
    **dict.fromkeys(["phpbb", "mybb", "smf", "vbulletin", "xenforo"], "sql_forums"),
}
MODULES = {"mail": "mail.importer", "discourse": "discourse.importer", "sql_forums": "sql.importer"}
SELF_RECOGNISING = ("discourse", "sql_forums")
FILE_BY_FILE = ("post_file", "mail", "reddit", "two_channel")  # a folder of these is read a file at a time
BY_SUFFIX = {
    **dict.fromkeys([".jsonl", ".ndjson", ".csv"], "post_file"),
    **{".mbox": "mail", ".eml": "mail", ".dat": "two_channel"},
}
ADDRESS = re.compile(r"[a-zA-Z][\w+.-]+://")
JSON_KEY = re.compile(rb'"([\w -]{1,30})"\s*:')
MAIL_START = re.compile(
    rb"(From .*\d\d:\d\d.*|(Return-Path|Received|Delivered-To|From|Message-ID): .*)\n([\w-]+:|\s)"
)
MONTH_FILE = re.compile(rf"(\d{{4}})\D?({'|'.join(MONTHS)})")


@dataclass(slots=True)
class FoundSources:
    format: str | None
    located: list[tuple[str, str]] = field(default_factory=list)  # importer, location
    skipped_files: list[str] = field(default_factory=list)

    def read(self, settings: Settings) -> Iterator[Source]:
        for importer, location in self.located:
            yield _load(importer).read(location, settings, self.format)


def find_sources(locations: Sequence[str], format: str | None = None) -> FoundSources:
    """Fails before anything is written if a source is absent or unknown."""
    format = format and re.sub(r"[\s_-]", "", format.lower())
    if format and format not in IMPORTERS:
        raise ThreadseekError(f"--format {format} is unknown. It can be {', '.join(IMPORTERS)}.")
    found = FoundSources(format or None)
    named = IMPORTERS.get(format or "")
    for location in map(str, locations):
        path = Path("/dev/stdin" if location == "-" else location)
        if ADDRESS.match(location):
            found.located.append((_importer_of_address(location, named), location))
        elif path.is_dir():
            _find_in_folder(path, named, found)
        elif path.is_file():
            importer = named or _importer_of_file(path) or _ask_importers(str(path)) or "post_file"
            found.located.append((importer, str(path)))
        elif path.exists():  # a pipe: what is read to recognise it would be lost
            found.located.append((named or "post_file", str(path)))
        else:
            raise InputError(re.sub(r":.*@", ":…@", location), "no such file or folder")
    return found


def _load(importer: str) -> ModuleType:
    return import_module(f"threadseek.forum.importers.{MODULES.get(importer, importer)}")


def _ask_importers(location: str) -> str | None:
    return next((importer for importer in SELF_RECOGNISING if _load(importer).recognises(location)), None)


def _importer_of_address(address: str, named: str | None) -> str:
    importer = named or _ask_importers(address)
    if importer is None or importer not in SELF_RECOGNISING:
        scheme = address.partition("//")[0]  # the rest may hold a password
        raise InputError(f"{scheme}//…", "an address must be a Discourse site's or a forum database's")
    return importer


def _importer_of_file(path: Path) -> str | None:
    start = read_start(path).removeprefix(b"\xef\xbb\xbf").lstrip()
    first_line = start.partition(b"\n")[0]
    if start.startswith(b"{"):
        keys = {re.sub(rb"[ _-]", b"", key).lower() for key in JSON_KEY.findall(first_line)}
        if {b"threadid", b"postid"} <= keys:
            return "post_file"
        if b"linkid" in keys or {b"subreddit", b"createdutc"} <= keys or b"selftext" in keys:
            return "reddit"
        if b"text" in keys and keys & {b"conversationid", b"root"}:
            return "convokit"
        return None
    if re.match(rb"\[\s*\{", start):  # an array, as Discourse's posts are saved
        return None
    if MAIL_START.match(start[:2000]):
        return "mail"
    if start.startswith(b"<") and re.search(rb"<(posts|comments|users)>\s*<row ", start):
        return "stack_exchange"
    if re.search(rb"(?i)thread[ _-]?id\W{1,4}.*body|body\W{1,4}.*thread[ _-]?id", first_line[:2000]):
        return None if b"INSERT" in first_line or b"CREATE" in first_line else "post_file"
    if first_line.count(b"<>") >= 4:
        return "two_channel"
    return BY_SUFFIX.get(Path(plain_name(path)).suffix)


def _importer_of_folder(folder: Path) -> str | None:
    if named_file(folder, "posts.xml"):
        return "stack_exchange"
    if named_file(folder, "utterances.jsonl"):
        return "convokit"
    return "mail" if (folder / "cur").is_dir() else None


def _find_in_folder(folder: Path, named: str | None, found: FoundSources) -> None:
    whole = _importer_of_folder(folder)
    if (whole and named in (None, whole)) or (named and named not in FILE_BY_FILE):
        found.located.append((named or whole or "", str(folder)))
        return
    files = {path: _importer_of_file(path) for path in sorted(_files_under(folder), key=_by_month)}
    kinds = {named} if named else {importer for importer in files.values() if importer}
    if not kinds and _load("discourse").recognises(str(folder)):
        found.located.append(("discourse", str(folder)))
        return
    if not kinds and (dumps := [(kind, str(path)) for path in files if (kind := _ask_importers(str(path)))]):
        if len(dumps) > 1:
            raise InputError(folder, "it holds several database dumps; name the one to import")
        found.located += dumps
        return
    if len(kinds) > 1 or not kinds <= set(FILE_BY_FILE):
        raise InputError(
            folder, "it holds several sources; name each of them, or choose a kind with --format"
        )
    located = []
    for path, importer in files.items():
        # A damaged file must fail, not be skipped: with --complete its posts would be removed.
        importer = importer or BY_SUFFIX.get(Path(plain_name(path)).suffix)
        if importer == "post_file" and not files[path] and kinds == {"reddit"}:
            importer = "reddit"
        if importer and importer in (kinds or {importer}):
            located.append((importer, str(path)))
        else:
            found.skipped_files.append(str(path.relative_to(folder)))
    if not located:
        raise InputError(folder, "no file in this folder is of a format that can be imported")
    found.located += located


def _files_under(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "attachments":  # the latter is pipermail's
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files_under(path)


def _by_month(path: Path) -> tuple[Path, str]:
    """Pipermail's 2016-April follows its 2016-March."""
    name = MONTH_FILE.sub(lambda match: f"{match[1]}-{MONTHS.index(match[2]):02}", path.name.lower())
    return path.parent, name
