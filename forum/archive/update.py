"""Compare incoming posts with the stored ones: new, edited, deleted, or another forum's."""

from collections import Counter
from collections.abc import Iterator

from threadseek.forum.archive.absence import Extent, is_numeric, reason_to_doubt
from threadseek.forum.archive.changes import Changes, Stored
from threadseek.forum.archive.clashes import ANOTHER_SITE, describe_clash, find_shared_thread, is_edit
from threadseek.forum.archive.corrections import Correction, restorable, take_corrections
from threadseek.forum.archive.deletion import delete_with_quotations
from threadseek.forum.archive.mail_threads import place_in_threads
from threadseek.forum.archive.schema import decode_post, encode_post
from threadseek.forum.archive.screening import Screen
from threadseek.forum.archive.summary import ImportSummary, counted, listed
from threadseek.forum.archive.tombstones import Tombstones
from threadseek.forum.errors import InputError
from threadseek.forum.importers.source import POST_FILE, Source
from threadseek.forum.post import Post

LEAST_SHARE_IN_COMMON = 0.1  # of the smaller of two versions of one forum
DELETE_ANYWAY = "If the forum has really deleted them, add --allow-deletions."


class Update:
    """Takes one whole site, or all the partial sources of a command."""

    def __init__(
        self,
        changes: Changes,
        forgotten: Tombstones,
        site: str | None,
        summary: ImportSummary,
        began: float,
        whole_site: bool,
    ) -> None:
        self._changes, self._site, self._summary, self._whole_site = changes, site, summary, whole_site
        self._forgotten = forgotten
        self._screen = Screen(changes, forgotten, summary.left_out)
        self._seen = bytearray(changes.last_position + 1)  # by position; later positions are new posts
        self._origins: dict[tuple[str | None, str], int] = {}
        query = "SELECT site, number FROM origins WHERE platform = ?"
        self._file_origins: dict[str, int] = dict(changes.database.execute(query, [POST_FILE]))
        self._restored: set[int] = set()  # those that turned out to hold an export of this very forum
        self._names: list[str] = []
        self._corrections: list[Correction] = []  # that an export carried
        self._extent = Extent(began)
        self._in_common = self._overwritten = 0
        self._before_source = (changes.last_position, 0)  # the last position, and the posts in common
        self._clashed = False

    def begin_source(self, source: Source) -> None:
        self._names.append(source.name)
        self._before_source = (self._changes.last_position, self._in_common)

    def take(self, source: Source, posts: list[Post]) -> None:
        if source.needs_threading:
            posts = place_in_threads(posts, self._changes, self._forgotten)
        posts = self._screen.admitted(posts)
        if source.from_platform:
            self._summary.garbled += sum("\ufffd" in post.body for post in posts)
        self._corrections += take_corrections(posts, source.name, self._site)
        self._extent.posts += len(posts)
        if self._whole_site and len(self._seen) > 1:
            self._extent.include(posts)
        found = self._changes.find([post.post_id for post in posts])
        self._extent.added += len(posts) - len(found)
        for post in posts:
            if stored := found.get(post.post_id):
                self._compare(source, post, stored)
        for site in dict.fromkeys(post.site for post in posts):  # an export may hold several
            new = [post for post in posts if post.site == site and post.post_id not in found]
            self._changes.add(new, self._origin(site, source.platform))

    def end_source(self, source: Source) -> None:
        last_position, in_common = self._before_source
        unrelated = in_common == self._in_common and not (source.whole_site or source.needs_threading)
        if unrelated and (clash := find_shared_thread(self._changes, last_position)):
            self._clashed = True
            raise InputError(source.name, clash)
        for correction in restorable(self._corrections, self._forgotten.has):
            self._changes.correct(correction)
        self._corrections.clear()
        self._summary.left_out.update(source.left_out)
        self._extent.absent_files |= source.absent_files
        self._summary.notes += source.notes
        if not self._origins:
            self._origin(self._site, source.platform)
        self._screen.finish()

    def withdrawn(self, source: Source) -> list[str]:
        """The stored posts that the source has so far shown as hidden, unless it is another forum."""
        if self._clashed or self._overwritten > self._in_common:
            return []
        if not (source.withdrawn or source.withdrawn_threads):
            return []
        own = self._changes.origin(self._site, source.platform)
        restored = self._file_origins.get(self._site or "")
        prefix = f"{self._site}:" if self._site else ""
        rows = self._changes.locate(
            (prefix + id_ for id_ in source.withdrawn), (prefix + id_ for id_ in source.withdrawn_threads)
        )
        if not source.whole_site:
            return [
                post_id
                for post_id, _, origin in rows
                if origin == own or (origin == restored and (self._restored or not is_numeric(post_id)))
            ]
        # A post that was seen too has merely moved out of a hidden thread.
        positions = {
            post_id: position
            for post_id, position, origin in rows
            if origin in (own, restored) and position < len(self._seen) and not self._seen[position]
        }
        # With no post in common, it is the stored forum only if all that it shows is newer.
        if self._extent.posts and not self._in_common:
            times = (post.timestamp for _, post in self._posts_at(list(positions.values())))
            if any(time is None or time >= self._extent.earliest for time in times):
                return []
        return list(positions)

    def remove_the_rest(self, withdrawn: int, allow_deletions: bool) -> None:
        """Delete the stored posts that a whole site no longer has, unless it is another forum or a part."""
        database, names, extent = self._changes.database, listed(self._names), self._extent
        origins = {row[0]: row[1:] for row in database.execute("SELECT number, site, platform FROM origins")}
        covered = set(self._origins.values())
        sites = {origins[origin][0] for origin in covered}
        stored: Counter[int] = Counter()
        missing = []
        for position, origin in database.execute(
            "SELECT position, origin FROM posts INDEXED BY posts_by_thread"
        ):
            if position < len(self._seen) and origins[origin][0] in sites:
                stored[origin] += 1
                if not self._seen[position] and (origin in covered or self._was_exported(position, origin)):
                    missing.append(position)
        if stored and not covered & stored.keys() and not withdrawn:
            theirs, ours = (
                " and ".join(sorted({origins[n][1] for n in group})) for group in (stored, covered)
            )
            raise InputError(
                names, f"its format is {ours}, but the stored forum's is {theirs}. {ANOTHER_SITE}"
            )
        held = self._in_common + self._overwritten + len(missing)
        least = max(1, LEAST_SHARE_IN_COMMON * min(extent.posts, held), self._overwritten + 1)
        if held and extent.posts and self._in_common < least:
            raise InputError(
                names,
                f"only {self._in_common:,} of its {counted(extent.posts, 'post')} are among the "
                f"{held:,} stored ones, which it would replace. {ANOTHER_SITE}",
            )
        if missing and not allow_deletions:
            doubt = (
                reason_to_doubt(self._posts_at(missing), len(missing), held + withdrawn, extent, self._names)
                if extent.posts or withdrawn
                else "It holds no posts at all"
            )
            if doubt:
                raise InputError(
                    names,
                    f"it lacks {len(missing):,} of the {counted(held + withdrawn, 'stored post')}, and does "
                    f"not show them as deleted. {doubt}. Nothing was imported. {DELETE_ANYWAY}",
                )
        delete_with_quotations(self._changes, self._forgotten, [self._id_at(each) for each in missing])

    def _was_exported(self, position: int, origin: int) -> bool:
        """An export may also have held a mailing list, whose ids look different."""
        return origin in self._restored and is_numeric(self._id_at(position)) in self._extent.numeric_ids

    def _id_at(self, position: int) -> str:
        query = "SELECT post_id FROM posts WHERE position = ?"
        return str(self._changes.database.execute(query, [position]).fetchone()[0])

    def _posts_at(self, positions: list[int]) -> Iterator[tuple[int, Post]]:
        query = "SELECT record FROM posts WHERE position = ?"
        for position in positions:
            yield position, decode_post(self._changes.database.execute(query, [position]).fetchone()[0])

    def _origin(self, site: str | None, platform: str) -> int:
        if (site, platform) not in self._origins:
            self._origins[site, platform] = self._changes.origin(site, platform)
        return self._origins[site, platform]

    def _compare(self, source: Source, post: Post, stored: Stored) -> None:
        repeated = stored.position >= len(self._seen) or bool(self._seen[stored.position])
        if not repeated:
            self._seen[stored.position] = True
            self._extent.last_position = max(self._extent.last_position, stored.position)
        if stored.record == encode_post(post) or (former := decode_post(stored.record)) == post:
            self._in_common += not repeated
            self._summary.unchanged += not repeated
        elif is_edit(former, post, source.from_platform, repeated):
            self._in_common += not repeated
            self._changes.replace(post)
        elif self._whole_site and not repeated:
            self._overwritten += 1  # such as a post given to another author; judged with the whole
            self._changes.replace(post)
        else:
            self._clashed = True
            raise InputError(source.name, describe_clash(former, post, repeated))
        if source.from_platform and stored.origin == self._file_origins.get(post.site or ""):
            self._restored.add(stored.origin)
            self._changes.move_to_origin(stored.position, self._origin(post.site, source.platform))
