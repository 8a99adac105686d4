"""Discourse: a site's address, JSON saved from it, or a backup."""

import re
from pathlib import Path

from threadseek.forum.importers.guest_access import explaining_emptiness
from threadseek.forum.importers.io.files import plain_name, read_start
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.settings import Settings

_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_TELLTALE_KEY = re.compile(rb'(?<!\\)"(?:post_stream|latest_posts|topic_list|category_list|cooked)"\s*:')
_POST_FORMAT_KEY = re.compile(rb'(?<!\\)"thread_id"\s*:')
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_FILES_SNIFFED = 5


def recognises(candidate: Candidate) -> bool:
    if "://" in candidate.location:
        return bool(_ADDRESS.match(candidate.location))
    if (path := candidate.path).is_dir():
        return any(_is_saved_json(read_start(file)) for file in _json_files(path)[:_FILES_SNIFFED])
    return _is_backup(candidate.start) or _is_saved_json(candidate.start)


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    if "://" in location:
        from threadseek.forum.importers.discourse.client import site_address
        from threadseek.forum.importers.discourse.site import site_posts

        source = Source(site_address(location), "discourse", whole_site=True)
        source.posts = site_posts(source, settings)
    elif not (path := Path(location)).is_dir() and _is_backup(read_start(path)):
        from threadseek.forum.importers.discourse.backup import backup_posts

        source = Source(location, "discourse", whole_site=True)
        source.posts = backup_posts(path, source, settings.importing)
    else:
        from threadseek.forum.importers.discourse.saved import saved_posts

        source = Source(location, "discourse", whole_site=False)
        source.posts = saved_posts(_json_files(path) if path.is_dir() else [path], source, settings.importing)
    source.posts = explaining_emptiness(source, source.posts, settings.importing)
    return source


def _json_files(folder: Path) -> list[Path]:
    return sorted(
        file for file in folder.rglob("*") if plain_name(file).endswith(_JSON_SUFFIXES) and file.is_file()
    )


def _is_saved_json(start: bytes) -> bool:
    is_json = start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"["))
    return is_json and bool(_TELLTALE_KEY.search(start)) and not _POST_FORMAT_KEY.search(start)


def _is_backup(start: bytes) -> bool:
    """A PostgreSQL dump, or a tar file that starts with one (or, in old backups, with meta.json)."""
    is_tar = start[257:262] == b"ustar" and start.removeprefix(b"./").startswith(
        (b"dump.sql", b"meta.json", b"\0")
    )
    return is_tar or b"-- PostgreSQL database dump" in start[:200]
