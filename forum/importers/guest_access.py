"""Which forums our reader, a guest or an ordinary member, may read. Whatever is in doubt is closed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from threadseek.forum.errors import InputError
from threadseek.forum.importers.source import Source
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings

PRIVATE_FORUM = "private forum"
UNSEARCHABLE = "forum closed to search"
DELETED = "deleted"
ORPHANED = "its thread or forum is missing"  # perhaps only from this dump, so it is not withdrawn
AS_MEMBER = "--read-as member imports what an ordinary member can read, and makes the archive private."
_MAX_DEPTH = 100


class Forum(NamedTuple):
    name: str
    parent: str | None  # None at the top
    readable: bool  # by its own rules, whatever its ancestors say
    holds_threads: bool = True  # False for a mere heading
    excluded: str | None = None  # why its own threads stay out, though the forums beneath it need not


def leave_post_out(source: Source, post_id: str, reason: str) -> None:
    source.left_out[reason] += 1
    source.withdrawn.append(post_id)


def explaining_emptiness(source: Source, posts: Iterable[Post], settings: ImportSettings) -> Iterator[Post]:
    """Says why, if every post is left out for being private."""
    is_empty = True
    for post in posts:
        is_empty = False
        yield post
    if is_empty and source.left_out[PRIVATE_FORUM] + source.left_out[UNSEARCHABLE]:
        reader = "an ordinary member" if settings.as_member else "a guest"
        among = " that you named" if settings.public_forums else ""
        cause = f"Nothing was imported, as no forum{among} has posts that {reader} may read and search."
        source.notes.append(cause if settings.as_member else f"{cause} {AS_MEMBER}")


def private_unless_vouched(
    source: Source, posts: Iterable[Post], settings: ImportSettings, doubt: str | None
) -> Iterator[Post]:
    """For posts that are public only if the site admits guests. Naming the reader or the forums vouches."""
    if settings.read_as != "auto" or settings.public_forums:
        doubt = None
    note = (
        f"The posts are kept private, as {doubt}. If guests may read the site, import with --read-as guest."
    )
    for post in posts:
        if doubt:
            post.members_only = True
            if note not in source.notes:
                source.notes.append(note)
        yield post


def lineage(forum_id: str, parents: Mapping[str, str | None]) -> Iterator[str]:
    """The forum, then its ancestors. It stops short of the top at a cycle or a missing forum."""
    current: str | None = forum_id
    for _ in range(_MAX_DEPTH):
        if current is None or current not in parents:
            return
        yield current
        current = parents[current]


def public_forums(source: str, forums: Mapping[str, Forum], named: Sequence[str]) -> dict[str, str]:
    """The name, by id, of each forum that is open all the way up and, if any are `named`, among them."""
    parents = {forum_id: forum.parent for forum_id, forum in forums.items()}
    public = {}
    for forum_id in [_find(source, forums, name) for name in named] or forums:
        line = [forums[ancestor] for ancestor in lineage(forum_id, parents)]
        if line[-1].parent is None and all(forum.readable for forum in line) and not line[0].excluded:
            public[forum_id] = line[0].name
    return public


def why_closed(forum: Forum | None) -> str:
    return (forum and forum.readable and forum.excluded) or PRIVATE_FORUM


def naming_error(source: str, forums: Mapping[str, Forum], cause: str) -> InputError:
    """Asks the owner to name the public forums, and lists them all."""
    parents = {forum_id: forum.parent for forum_id, forum in forums.items()}
    public = public_forums(source, forums, ())
    listed = [
        f"{forum_id:>6}  "
        + " > ".join(reversed([forums[ancestor].name for ancestor in lineage(forum_id, parents)]))
        + ("" if forum_id in public else "  (closed to guests)")
        for forum_id, forum in forums.items()
        if forum.holds_threads
    ]
    remedy = (
        "Name each forum that guests may read, by id or name, with --public-forum (import.public_forums):"
    )
    return InputError(source, "\n".join([f"{cause}. {remedy}", *listed]))


def _find(source: str, forums: Mapping[str, Forum], name: str) -> str:
    wanted = name.strip().casefold()
    if wanted in forums:
        return wanted
    found = [forum_id for forum_id, forum in forums.items() if forum.name.strip().casefold() == wanted]
    found = [forum_id for forum_id in found if forums[forum_id].holds_threads] or found
    if len(found) != 1:
        raise naming_error(
            source, forums, f'{"several forums are" if found else "no forum is"} called "{name}"'
        )
    return found[0]
