"""What becomes of a post's formatting when quotations in it are blanked."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from threadseek.forum.editing import changed_lines, realigned
from threadseek.forum.formatting import Formatting, Mark, every_mark
from threadseek.forum.post import Post


def own_addresses(marks: Formatting) -> Iterator[str]:
    """Of the pictures and attachments outside quotations."""
    for mark in marks:
        if mark.address:
            yield mark.address
        if mark.kind != "quote":
            yield from own_addresses(mark.inside)


def quoted_addresses(marks: Formatting) -> Iterator[str]:
    for mark in marks:
        if mark.kind == "quote":
            yield from (quoted.address for quoted in every_mark(mark.inside) if quoted.address)
        else:
            yield from quoted_addresses(mark.inside)


def blanked_formatting(post: Post, body: str, is_forgotten: Callable[[str], bool]) -> Formatting:
    """The marks for the blanked `body`. The pictures of a blanked quotation go with its words.

    `is_forgotten` knows the addresses of removed posts' pictures, for a quotation that has no words.
    """
    if not post.formatting:
        return ()
    blanked = bytearray(len(post.body) + 1)
    for start, end, _, _ in changed_lines(post.body, body) if body != post.body else ():
        blanked[start:end] = b"\1" * (end - start)

    def kept(marks: Formatting, quoted: bool, touched: bool) -> Iterator[Mark]:
        quotation_end = None
        for mark in marks:
            if mark.kind == "quote":
                quotation_end = mark.end
                within = touched or blanked.find(1, mark.start, mark.end) >= 0
                yield replace(mark, inside=tuple(kept(mark.inside, True, within)))
            elif mark.address or mark.start == mark.end:
                # A picture shares the fate of the text before it, unless a quotation ends between them.
                amid = blanked[mark.end - 1] and mark.end != quotation_end
                if not (touched or amid or (quoted and is_forgotten(mark.address))):
                    yield mark
            elif blanked.find(0, mark.start, mark.end) >= 0:
                yield replace(mark, inside=tuple(kept(mark.inside, quoted, touched)))

    return realigned(tuple(kept(post.formatting, False, False)), post.body, body)
