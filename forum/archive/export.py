"""Write the post format."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import msgspec
import zstandard

from threadseek.forum.errors import ThreadseekError
from threadseek.forum.post import Post


def post_record(post: Post) -> dict[str, Any]:
    """The post as a row of the post format. Fields without a value are left out."""
    record: dict[str, Any] = msgspec.to_builtins(post)
    for key, value in record.pop("extra", {}).items():
        record.setdefault(key, value)
    return record


def write_posts(posts: Iterable[Post], binary_file: IO[bytes] | gzip.GzipFile) -> None:
    """As JSON Lines."""
    encode = msgspec.json.Encoder().encode
    for post in posts:
        binary_file.write(encode(post_record(post) if post.extra else post) + b"\n")


def write_post_file(posts: Iterable[Post], path: Path) -> None:
    """Compressed if the name says so. An earlier file of that name stays until this one is whole."""
    from threadseek.forum.arrays.files import replacing

    if ".csv" in map(str.lower, path.suffixes):
        raise ThreadseekError(f"{path}: an export is JSON Lines, so give it a name that ends in .jsonl.")
    with replacing(path) as file:
        if path.suffix == ".gz":
            with gzip.GzipFile(path.stem, "wb", 6, file) as gzipped:
                write_posts(posts, gzipped)
        elif path.suffix == ".zst":
            with zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False) as packed:
                write_posts(posts, packed)
        else:
            write_posts(posts, file)
