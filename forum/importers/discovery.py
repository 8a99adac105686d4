"""Find the importer of each file, folder and address that the user names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.forum.importers.io.files import in_natural_order, plain_name
from threadseek.forum.importers.registry import IMPORTERS, Importer, passed_over_note
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.settings import Settings

ADDRESS = re.compile(r"[a-zA-Z][\w+.-]+://")


@dataclass(slots=True)
class FoundSources:
    format: str | None
    located: list[tuple[Importer, str]] = field(default_factory=list)
    skipped_files: list[str] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)

    def read(self, settings: Settings) -> Iterator[Source]:
        for importer, location in self.located:
            source = importer.read(location, settings, self.format)
            source.notes += map(passed_over_note, dict.fromkeys(self.passed_over))
            self.passed_over.clear()
            yield source


def find_sources(locations: Sequence[str], format: str | None = None) -> FoundSources:
    """Fails before anything is written if a source is absent or unknown."""
    format = format and re.sub(r"[\s_-]", "", format.lower())
    by_format = {name: importer for importer in IMPORTERS for name in importer.formats}
    if format and format not in by_format:
        raise ThreadseekError(f"--format {format} is unknown. It can be {', '.join(by_format)}.")
    found = FoundSources(format or None)
    named = by_format.get(format or "")
    for location in map(str, locations):
        path = Path("/dev/stdin" if location == "-" else location)
        if ADDRESS.match(location):
            found.located.append((_importer_of_address(location, named), location))
        elif path.is_dir():
            _find_in_folder(path, named, found)
        elif path.is_file():
            importer = named or _by_content(str(path)) or _by_suffix(path, IMPORTERS) or IMPORTERS[0]
            found.located.append((importer, str(path)))
        elif path.exists():  # a pipe: what is read to recognise it would be lost
            found.located.append((named or IMPORTERS[0], str(path)))
        else:
            raise InputError(re.sub(r":.*@", ":…@", location), "no such file or folder")
    return found


def _by_content(location: str) -> Importer | None:
    candidate = Candidate(location)
    return next((importer for importer in IMPORTERS if importer.recognises(candidate)), None)


def _by_suffix(path: Path, importers: Sequence[Importer]) -> Importer | None:
    return next((importer for importer in importers if plain_name(path).endswith(importer.suffixes)), None)


def _by_landmark(folder: Path) -> Importer | None:
    names = {plain_name(path) + "/" * path.is_dir() for path in folder.iterdir()}
    return next((importer for importer in IMPORTERS if names.intersection(importer.landmarks)), None)


def _importer_of_address(address: str, named: Importer | None) -> Importer:
    importer = named or _by_content(address)
    if importer is None or not importer.addresses:
        scheme = address.partition("//")[0]  # the rest may hold a password
        raise InputError(f"{scheme}//…", "an address must be a Discourse site's or a forum database's")
    return importer


def _find_in_folder(folder: Path, named: Importer | None, found: FoundSources) -> None:
    if named and not named.file_by_file:
        found.located.append((named, str(folder)))
        return
    entries = dict(_entries(folder, named))
    kinds = {named} if named else set(filter(None, entries.values()))
    kinds = kinds or set(filter(None, (_by_suffix(path, IMPORTERS) for path in entries)))
    if len(kinds) > 1:
        raise InputError(
            folder, "it holds several sources; name each of them, or choose a kind with --format"
        )
    # A damaged file must fail, not be skipped: with --complete its posts would be removed.
    own = [path for path, kind in entries.items() if (kind or _by_suffix(path, [*kinds])) in kinds]
    if not own:
        raise InputError(folder, "no file in this folder is of a format that can be imported")
    (importer,) = kinds
    if not importer.file_by_file and importer.recognises(Candidate(str(folder))):
        found.located.append((importer, str(folder)))
        return
    found.skipped_files += sorted(str(path.relative_to(folder)) for path in entries.keys() - own)
    private = {path: folder / top for path in own if (top := importer.passes_over(path.relative_to(folder)))}
    found.passed_over += private.values()
    if not (own := [path for path in own if path not in private]):
        raise InputError(folder, passed_over_note(found.passed_over[-1]))
    if not importer.file_by_file and len(own) > 1:
        raise InputError(folder, "it holds several database dumps or sites; name the one to import")
    found.located += [(importer, str(path)) for path in own]


def _entries(folder: Path, named: Importer | None) -> Iterator[tuple[Path, Importer | None]]:
    """Every file under the folder with its importer, but a folder with a landmark as one entry."""
    if (importer := _by_landmark(folder)) and named in (None, importer):
        yield folder, importer
        return
    for path in in_natural_order(folder.iterdir()):
        hidden = path.name.startswith(".") and not (path.is_dir() and _by_landmark(path))
        if hidden or path.name == "attachments":  # the latter is pipermail's
            continue
        if path.is_file():
            yield path, _by_content(str(path))
        elif path.is_dir() and not path.is_symlink():
            yield from _entries(path, named)
