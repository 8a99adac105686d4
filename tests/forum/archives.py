"""Small archives for the tests."""

import gzip
import json
from pathlib import Path

from threadseek.forum.archive.export import post_record
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.archive.reader import Archive
from threadseek.forum.settings import ImportSettings, Settings


def row(post_id, thread_id="t1", body=None, **fields):
    """A post whose author and date follow from its id."""
    minute = sum(map(ord, str(post_id))) % 60
    return {
        "thread_id": thread_id,
        "post_id": str(post_id),
        "body": f"Words of post {post_id}" if body is None else body,
        "author_id": f"writer-{post_id}",
        "created_at": f"2024-03-01T10:{minute:02}:00Z",
    } | fields


def write_rows(path, rows):
    path.write_text("".join(json.dumps(each) + "\n" for each in rows), "utf-8")
    return path


def files_holding(folder, text):
    wanted = text.lower().encode()
    return [
        path.name
        for path in Path(folder).rglob("*")
        if path.is_file() and wanted in path.read_bytes().lower()
    ]


class Workspace:
    """A data folder, and a place for sources beside it."""

    def __init__(self, folder, **import_settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        self.settings = Settings(data=str(self.data), workers=1, importing=ImportSettings(**import_settings))

    def read(self, *paths, **flags):
        return ingest(self.settings, [str(path) for path in paths], **flags)

    def add(self, rows, **flags):
        return self.read(write_rows(self.folder / "posts.jsonl", rows), **flags)

    def restore_format_1(self):
        """Written by version 0.1: posts 1 and 3 of thread t1, whose post 2 was removed."""
        self.data.mkdir(exist_ok=True)
        stored = Path(__file__).parent / "archive" / "archive-format-1.sqlite.gz"
        (self.data / "archive.sqlite").write_bytes(gzip.decompress(stored.read_bytes()))
        return self

    def open(self):
        return Archive.open(self.data)

    @property
    def posts(self):
        with self.open() as archive:
            return {post.post_id: post for post in archive.posts()}

    @property
    def rows(self):
        return [post_record(post) for post in self.posts.values()]

    @property
    def revision(self):
        with self.open() as archive:
            return archive.revision
