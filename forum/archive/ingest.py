"""Bring sources into the archive: all of one command's, or nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from threadseek.forum.archive.changes import BATCH_POSTS, Changes, Stored, changing
from threadseek.forum.archive.corrections import Correction, restorable, take_corrections
from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.archive.mail_threads import Mail, place_in_threads
from threadseek.forum.archive.reader import Archive
from threadseek.forum.archive.removal import blank_stored_quotations, scrub
from threadseek.forum.archive.schema import decode_post, encode_post
from threadseek.forum.archive.summary import ImportSummary, counted, listed
from threadseek.forum.archive.tombstones import Tombstones, is_marked_quotation
from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.forum.importers.discovery import find_sources
from threadseek.forum.importers.post_file import breached_limit
from threadseek.forum.importers.source import Source
from threadseek.forum.post import Post
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings

SITE_NAME = re.compile(r"\w[\w.-]{0,63}")
BATCH_CHARACTERS = 4_000_000
LEAST_SHARE_IN_COMMON = 0.1  # of the smaller of two versions of one forum
ANOTHER_SITE = "If this is another forum, import it under a name of its own with --site NAME."


def ingest(
    settings: Settings,
    sources: Sequence[str],
    *,
    site: str | None = None,
    format: str | None = None,
    complete: bool = False,
) -> ImportSummary:
    """Read the files, folders and addresses in `sources`. `complete` says that they are the whole site."""
    found = find_sources(sources, format)
    with writer_lock(settings):
        settings = _with_stored_view(settings, site)
        summary = store(settings, found.read(settings), site=site, complete=complete)
    summary.skipped_files = found.skipped_files
    return summary


def _with_stored_view(settings: Settings, site: str | None) -> Settings:
    """A forgotten --read-as must neither publish a members' forum nor delete it."""
    if settings.importing.read_as == "auto" and Archive.exists(settings.data_folder):
        with Archive.open(settings.data_folder) as archive:
            if archive.is_private(site):
                return replace(settings, importing=replace(settings.importing, read_as="member"))
    return settings


def store(
    settings: Settings, sources: Iterable[Source], *, site: str | None = None, complete: bool = False
) -> ImportSummary:
    if site is not None and not SITE_NAME.fullmatch(site):
        raise ThreadseekError(
            f"--site {site!r}: use up to 64 letters, digits, dots, hyphens and underscores."
        )
    summary = ImportSummary()
    with (
        writer_lock(settings),
        changing(settings.data_folder) as changes,
        progress("Reading posts") as advance,
    ):
        forgotten = Tombstones(changes.database)
        together = _Update(changes, forgotten, site, summary, whole_site=complete)
        for source in sources:
            update = (
                _Update(changes, forgotten, site, summary, whole_site=True) if source.whole_site else together
            )
            for batch in _batches(source, site, settings.importing.as_member):
                update.take(source, batch)
                advance(len(batch))
            update.end_source(source)
            if source.whole_site:
                update.remove_the_rest()
        if complete:
            together.remove_the_rest()
        summary.added, summary.changed, summary.removed = changes.commit()
        summary.threads = changes.value("SELECT threads FROM archive")
        summary.posts = changes.value("SELECT posts FROM archive")
        summary.private = bool(changes.value("SELECT EXISTS (SELECT 1 FROM posts WHERE members_only)"))
        scrub(changes, settings)
    return summary


class _Update:
    """Compares incoming posts with the stored ones."""

    def __init__(
        self,
        changes: Changes,
        forgotten: Tombstones,
        site: str | None,
        summary: ImportSummary,
        whole_site: bool,
    ) -> None:
        self._changes, self._site, self._summary, self._whole_site = changes, site, summary, whole_site
        self._forgotten = forgotten
        self._newly_forgotten_in: set[str] = set()
        self._seen = bytearray(changes.last_position + 1)  # by position; later positions are new posts
        self._origins: dict[tuple[str | None, str], int] = {}
        self._names: list[str] = []
        self._corrections: list[Correction] = []  # that an export carried
        self._incoming = self._in_common = self._overwritten = 0

    def take(self, source: Source, posts: list[Post]) -> None:
        if source.needs_threading:
            posts = place_in_threads(posts, self._changes, self._forgotten)
        if self._forgotten:
            posts = [self._forgotten.blank_quotations(post) for post in posts if not self._is_forgotten(post)]
        if source.from_platform:
            self._summary.garbled += sum("\ufffd" in post.body for post in posts)
        self._corrections += take_corrections(posts, source.name, self._site)
        self._incoming += len(posts)
        found = self._changes.find([post.post_id for post in posts])
        for post in posts:
            if stored := found.get(post.post_id):
                self._compare(source, post, stored)
        for site in dict.fromkeys(post.site for post in posts):  # an export may hold several
            new = [post for post in posts if post.site == site and post.post_id not in found]
            self._changes.add(new, self._origin(site, source.platform))

    def end_source(self, source: Source) -> None:
        self._names.append(source.name)
        for correction in restorable(self._corrections, self._forgotten.has):
            self._changes.correct(correction)
        self._corrections.clear()
        self._summary.left_out.update(source.left_out)
        self._summary.notes += source.notes
        if source.withdrawn or not self._origins:
            origin = self._origin(self._site, source.platform)
            self._changes.delete((_prefixed(self._site, post_id) for post_id in source.withdrawn), origin)
        blank_stored_quotations(self._changes, self._forgotten, self._newly_forgotten_in)
        self._newly_forgotten_in.clear()

    def remove_the_rest(self) -> None:
        """Delete the stored posts that a whole site no longer has, unless it is another forum."""
        database, names = self._changes.database, listed(self._names)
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
                if origin in covered and not self._seen[position]:
                    missing.append(position)
        if stored and not covered & stored.keys():
            theirs, ours = (
                " and ".join(sorted({origins[n][1] for n in group})) for group in (stored, covered)
            )
            raise InputError(
                names, f"its format is {ours}, but the stored forum's is {theirs}. {ANOTHER_SITE}"
            )
        expected = min(self._incoming, sum(stored[origin] for origin in covered))
        if stored and self._in_common < max(1, LEAST_SHARE_IN_COMMON * expected, self._overwritten + 1):
            raise InputError(
                names,
                f"only {self._in_common:,} of its {counted(self._incoming, 'post')} are among the "
                f"{stored.total():,} stored ones, which it would replace. {ANOTHER_SITE}",
            )
        query = "SELECT post_id FROM posts WHERE position = ?"
        self._changes.delete(database.execute(query, [position]).fetchone()[0] for position in missing)

    def _is_forgotten(self, post: Post) -> bool:
        if not self._forgotten.covers(post):
            return False
        self._summary.left_out["removed earlier"] += 1
        if not self._forgotten.has("post", post.post_id):  # a new post of a forgotten author or thread
            self._forgotten.add_post(
                post, [line for line in post.body.split("\n") if not is_marked_quotation(line)]
            )
            self._changes.delete([post.post_id])
            self._newly_forgotten_in.add(post.thread_id)
        return True

    def _origin(self, site: str | None, platform: str) -> int:
        if (site, platform) not in self._origins:
            self._origins[site, platform] = self._changes.origin(site, platform)
        return self._origins[site, platform]

    def _compare(self, source: Source, post: Post, stored: Stored) -> None:
        repeated = stored.position >= len(self._seen) or self._seen[stored.position]
        if not repeated:
            self._seen[stored.position] = True
        if stored.record == encode_post(post) or (former := decode_post(stored.record)) == post:
            self._in_common += not repeated
            self._summary.unchanged += not repeated
            return
        if _is_edit(former, post, source.from_platform, bool(repeated)):
            self._in_common += not repeated
        elif self._whole_site and not repeated:
            self._overwritten += 1  # such as a post given to another author; judged with the whole
        else:
            raise InputError(source.name, _describe_clash(former, post, bool(repeated)))
        self._changes.replace(post)


def _is_edit(former: Post, post: Post, from_platform: bool, repeated: bool) -> bool:
    if former.timestamp != post.timestamp or former.site != post.site:
        return False
    if post.created_at and from_platform:  # platforms rename and anonymise their users
        return True
    if former.author != post.author:
        return False
    identified = bool(post.author or post.created_at)
    same_thread = former.thread_id == post.thread_id
    # With no author or date to go by, a new title over a new text is another forum's post.
    replaced_whole = (
        bool(former.title and post.title) and former.title != post.title and former.body != post.body
    )
    return (identified and same_thread) if repeated else (identified or (same_thread and not replaced_whole))


def _describe_clash(former: Post, post: Post, repeated: bool) -> str:
    first, second = (
        f"by {each.author or 'an unknown author'}, {each.created_at or 'undated'}, in thread {each.thread_id}"
        for each in (former, post)
    )
    if repeated:
        return (
            f"two different posts have the id {post.post_id} ({first}; and {second}). Ids must be unique "
            "across a forum; import different forums one at a time, each with --site NAME."
        )
    return f"post {post.post_id} ({second}) would overwrite a different post ({first}). {ANOTHER_SITE}"


def _batches(source: Source, site: str | None, as_member: bool) -> Iterator[list[Post]]:
    """Checked and prefixed posts. No batch holds an id twice."""
    batch: dict[str, Post] = {}
    characters = 0
    for post in source.posts:
        if reason := breached_limit(post.body):
            source.left_out[reason] += 1
            continue
        if as_member:
            post = replace(post, members_only=True)
        if site and post.site != site:
            post = _under_site(post, site)
        if len(batch) == BATCH_POSTS or characters > BATCH_CHARACTERS or post.post_id in batch:
            yield list(batch.values())
            batch, characters = {}, 0
        batch[post.post_id] = post
        characters += len(post.body)
    if batch:
        yield list(batch.values())


def _prefixed(site: str | None, id_: str) -> str:
    return f"{site}:{id_}" if site else id_


def _under_site(post: Post, site: str) -> Post:
    extra = post.extra
    if extra and "site" in extra:  # the file's own column makes way
        extra = {"source_site" if key == "site" else key: value for key, value in extra.items()}
    if isinstance(post, Mail):
        post = replace(post, references=tuple(_prefixed(site, post_id) for post_id in post.references))
    return replace(
        post,
        thread_id=_prefixed(site, post.thread_id),
        post_id=_prefixed(site, post.post_id),
        parent_id=post.parent_id and _prefixed(site, post.parent_id),
        cites=tuple(_prefixed(site, cited) for cited in post.cites),
        site=site,
        extra=extra,
    )
