"""DATA: the folder of public forums that the shipped models are fitted on. See training/README.md."""

from collections.abc import Iterator
from pathlib import Path

from threadseek.forum.errors import InputError
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.thread import Thread, group_threads


def communities(data: Path) -> list[str]:
    names = sorted(file.name.removesuffix(".jsonl.zst") for file in (data / "forums").glob("*.jsonl.zst"))
    if not names:
        raise InputError(data / "forums", "there is no *.jsonl.zst file here; see training/README.md")
    return names


def read_threads(folder: Path, *names: str) -> Iterator[Thread]:
    for name in names:
        yield from group_threads(read_posts(folder / f"{name}.jsonl.zst"))
