"""What becomes of a post's formatting when quotations in it are blanked."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from threadseek.forum.editing import changes, realigned
from threadseek.forum.formatting import Formatting, Mark
from threadseek.forum.post import Post


def own_addresses(marks: Formatting) -> Iterator[str]:
    """Of the pictures and attachments outside quotations."""
    for mark in marks:
        if mark.address:
            yield mark.address
        if mark.kind != "quote":
            yield from own_addresses(mark.inside)


def blanked_formatting(post: Post, body: str, is_forgotten: Callable[[str], bool]) -> Formatting:
    """The marks for the blanked `body`. The pictures of a blanked quotation go with its words.

    `is_forgotten` knows the addresses of removed posts' pictures, for a quotation that has no words.
    """
    if not post.formatting:
        return ()
    blanked = bytearray(len(post.body) + 1)  # by offset, with both ends of each stretch
    for start, end, _, _ in changes(post.body, body) if body != post.body else ():
        blanked[start : end + 1] = b"\1" * (end + 1 - start)

    def kept(marks: Formatting, quoted: bool, touched: bool) -> Iterator[Mark]:
        for mark in marks:
            if mark.kind == "quote":
                within = touched or blanked.find(1, mark.start, mark.end) >= 0
                yield replace(mark, inside=tuple(kept(mark.inside, True, within)))
            elif mark.address or mark.start == mark.end:
                # Outside a marked quotation, one at the very edge of a blanked stretch is the author's own.
                amid = blanked[max(mark.start - 1, 0)] and blanked.find(1, mark.end + 1, mark.end + 2) >= 0
                named = mark.start < mark.end and blanked[mark.start]
                if not (touched or amid or named or (quoted and is_forgotten(mark.address))):
                    yield mark
            elif blanked.find(0, mark.start, mark.end) >= 0:
                yield replace(mark, inside=tuple(kept(mark.inside, quoted, touched)))

    return realigned(tuple(kept(post.formatting, False, False)), post.body, body)
