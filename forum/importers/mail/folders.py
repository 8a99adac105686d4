"""Folders with a file for each mail: Maildirs with their subfolders, and Sympa's months."""

import re
from collections.abc import Iterator
from pathlib import Path

from threadseek.forum.importers.io.files import in_natural_order, open_bytes, read_start
from threadseek.forum.importers.mail.mbox import BOM, MAX_MESSAGE_BYTES, begins_with_mail, split_mails
from threadseek.forum.importers.registry import TRASH_NAMES, UNSENT_NAMES, passed_over_note

MAIL_FOLDERS = ("cur", "new", "arctxt")
TRASH = re.compile(TRASH_NAMES, re.IGNORECASE)
NOT_THE_LISTS = re.compile(UNSENT_NAMES, re.IGNORECASE)
FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")
DELETED = b"X-Status: D\n"  # as an mbox marks a trashed mail or a draft


def folder_mails(folder: Path, notes: list[str], trashed: bool = False) -> Iterator[bytes]:
    """In order of delivery, with which the files' names begin."""
    paths = in_natural_order(folder.iterdir())
    singles = [path for each in paths if each.name in MAIL_FOLDERS for path in each.glob("[!.]*")]
    for path in in_natural_order(filter(Path.is_file, singles)):
        with open_bytes(path) as file:
            raw = file.read(MAX_MESSAGE_BYTES + 1).removeprefix(BOM).lstrip()
        flags = match[1] if (match := FLAGS.search(path.name)) else ""
        yield DELETED + raw if trashed or {"T", "D"} & set(flags) else raw
    for path in paths:
        if path.name in (*MAIL_FOLDERS, "tmp") or (path.is_dir() and path.is_symlink()):
            continue
        names = path.name.split(".")  # Maildir++ writes Trash/2024 as .Trash.2024
        in_trash = trashed or any(map(TRASH.fullmatch, names))
        if any(map(NOT_THE_LISTS.fullmatch, names)):
            notes.append(passed_over_note(path))
        elif path.is_dir():
            yield from folder_mails(path, notes, in_trash)
        elif path.is_file() and begins_with_mail(read_start(path).removeprefix(BOM).lstrip()):
            yield from (DELETED + raw if in_trash else raw for raw in split_mails(path))
