"""Recognise what a source is."""

from collections.abc import Iterator, Sequence

from forum.importers import post_file
from forum.importers.source import Source
from forum.settings import Settings


def open_sources(locations: Sequence[str], settings: Settings, format: str | None) -> Iterator[Source]:
    for location in locations:
        yield post_file.read(location, settings, format)
