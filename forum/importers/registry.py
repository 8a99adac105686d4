"""Every importer, in one table. Adding a format takes a module and a row here.

The module has `recognises(candidate) -> bool` and `read(location, settings, format) -> Source`. It is loaded,
with its libraries, only when it is asked.
"""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.settings import Settings

# Mail programs' own folders, whose mail the list never saw or its owner threw away.
TRASH_NAMES = "trash|deleted(?: items| messages)?|papierkorb|gelöschte \\w+|corbeille|papelera|cestino"
UNSENT_NAMES = (
    "sent(?:[ -]?(?:items|mail|messages))?|drafts?|outbox|unsent messages|templates|junk(?: e-?mail)?|spam"
    "|gesendet(?:e \\w+)?|entwürfe|envoyés|brouillons|enviados|borradores"
)


@dataclass(frozen=True, slots=True)
class Importer:
    module: str
    formats: tuple[str, ...]  # what --format calls it
    suffixes: tuple[str, ...] = ()  # of files that are its own even when their content does not show it
    landmarks: tuple[str, ...] = ()  # a folder that holds one of these names is a single source
    passed_over: str = ""  # a pattern for names of files and subfolders that are read only when named
    file_by_file: bool = False  # a folder may hold many of its sources
    addresses: bool = False  # it reads live sites or databases

    def recognises(self, candidate: Candidate) -> bool:
        return bool(import_module(self.module, __package__).recognises(candidate))

    def passes_over(self, relative: Path) -> Path | None:
        """The file or the folder above it that is not to be read."""
        for path in (*reversed(relative.parents), relative):
            names = filter(None, path.name.split("."))
            if any(re.fullmatch(self.passed_over, name, re.IGNORECASE) for name in names):
                return path
        return None

    def read(self, location: str, settings: Settings, format: str | None) -> Source:
        source: Source = import_module(self.module, __package__).read(location, settings, format)
        return source


# They are asked in this order. The first also reads what none recognises.
IMPORTERS = (
    Importer(".post_file", ("posts", "jsonl", "csv"), (".jsonl", ".ndjson", ".csv"), file_by_file=True),
    Importer(
        ".mail.importer",
        ("mail", "mbox", "pipermail", "maildir"),
        (".mbox", ".eml"),
        landmarks=("cur/", "arctxt/"),
        passed_over=f"tmp|{TRASH_NAMES}|{UNSENT_NAMES}",
        file_by_file=True,
    ),
    Importer(".reddit", ("reddit",), (".jsonl", ".ndjson"), file_by_file=True),
    Importer(".convokit", ("convokit",), landmarks=("utterances.jsonl",)),
    Importer(".stack_exchange", ("stackexchange",), landmarks=("posts.xml",)),
    Importer(".discourse.importer", ("discourse",), addresses=True),
    Importer(".sql.importer", ("phpbb", "mybb", "smf", "vbulletin", "xenforo"), addresses=True),
    Importer(".two_channel", ("2ch",), (".dat",), file_by_file=True),
)


def passed_over_note(path: Path) -> str:
    return f"{path} was not read, as it may not be public. To import it, name it."
