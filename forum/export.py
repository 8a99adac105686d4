"""Write the post format."""

from collections.abc import Iterable
from typing import IO, Any

import msgspec

from forum.post import Post


def post_record(post: Post) -> dict[str, Any]:
    """The post as a row of the post format. Fields without a value are left out."""
    record: dict[str, Any] = msgspec.to_builtins(post)
    for key, value in record.pop("extra", {}).items():
        record.setdefault(key, value)
    return record


def write_posts(posts: Iterable[Post], binary_file: IO[bytes]) -> None:
    """As JSON Lines."""
    encode = msgspec.json.Encoder().encode
    for post in posts:
        binary_file.write(encode(post_record(post) if post.extra else post) + b"\n")
