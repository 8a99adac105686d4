"""Join mails into threads. The archive remembers each mail's place, so months may arrive in any order."""

from collections.abc import Sequence
from hashlib import blake2b

from msgspec.structs import astuple, replace

from threadseek.forum.archive.changes import Changes
from threadseek.forum.archive.tombstones import Tombstones, author_key
from threadseek.forum.importers.source import POST_FILE
from threadseek.forum.post import Post

SUBJECT_SECONDS = 7 * 86_400  # how long after a mail a reply may join it by subject alone
CLOCK_SECONDS = 3_600  # senders' clocks differ, so a reply may seem to come first
RESTORED = """INSERT OR IGNORE INTO mail (post_id, thread_id)
    SELECT post_id, thread_id FROM posts JOIN threads ON thread = number"""


class Mail(Post, gc=False):
    """A post that has no thread yet."""

    references: tuple[str, ...] = ()  # its ancestors' post ids, the oldest first
    subject: str = ""  # without "Re:" and tags, in lower case
    is_reply: bool = False
    conversation: str | None = None  # the id that Google gave its thread
    former_author_id: str | None = None  # what version 0.1 called its sender


def place_in_threads(mails: Sequence[Post], changes: Changes, forgotten: Tombstones) -> list[Post]:
    threader = _Threader(changes, forgotten)
    for mail in mails if forgotten else ():
        if isinstance(mail, Mail) and mail.former_author_id not in (None, mail.author_id):
            former = replace(mail, author_id=mail.former_author_id)
            if mail.author and forgotten.has("author", author_key(former)):
                forgotten.add("author", author_key(mail))
    placed = {threader.place(mail): mail for mail in mails if isinstance(mail, Mail)}
    # Only now are the threads final: a later mail may have joined those of two earlier ones.
    return [
        Post(threader.thread_of(post_id), post_id, *astuple(mail)[2 : len(Post.__struct_fields__)])
        for post_id, mail in placed.items()
    ]


class _Threader:
    def __init__(self, changes: Changes, forgotten: Tombstones) -> None:
        self._changes, self._forgotten = changes, forgotten
        self._execute = changes.database.execute
        self._has_restored_posts = changes.value("SELECT count(*) FROM origins WHERE platform = ?", POST_FILE)

    def thread_of(self, post_id: str) -> str:
        return str(self._execute("SELECT thread_id FROM mail WHERE post_id = ?", [post_id]).fetchone()[0])

    def place(self, mail: Mail) -> str:
        """Returns the mail's post id."""
        post_id, sent = mail.post_id, mail.timestamp
        query = "SELECT sent FROM mail WHERE post_id = ? AND is_reply IS NOT NULL"
        while known := self._execute(query, [post_id]).fetchone():
            if known[0] == sent:
                return post_id
            post_id += f"-{sent or 0:.0f}"  # some programs reuse a Message-ID
        # A conversation is kept like an ancestor that never arrives.
        links = (*mail.references, *([f"{mail.site or ''} {mail.conversation}"] if mail.conversation else []))
        marks = ",".join("?" * (len(links) + 1))
        if self._has_restored_posts:  # an export has the mails' threads, but not this table
            self._execute(f"{RESTORED} WHERE post_id IN ({marks})", [post_id, *links])
        query = f"SELECT thread_id, is_reply IS NOT NULL FROM mail WHERE post_id IN ({marks})"
        relatives = self._execute(query, [post_id, *links]).fetchall()
        threads = {thread_id for thread_id, _ in relatives}
        orphan = mail.is_reply and not any(arrived for _, arrived in relatives)
        subject = _subject_key(mail)
        if subject is not None and sent is not None and not mail.conversation:
            threads |= self._threads_by_subject(subject, sent, orphan, threads)
        thread_id = self._merge(threads) if threads else (*mail.references, post_id)[0]
        row = (post_id, thread_id, subject, sent, mail.is_reply)
        self._execute("INSERT OR REPLACE INTO mail VALUES (?, ?, ?, ?, ?)", row)
        for reference in links:
            self._execute(
                "INSERT OR IGNORE INTO mail (post_id, thread_id) VALUES (?, ?)", (reference, thread_id)
            )
        return post_id

    def _threads_by_subject(self, subject: int, sent: float, orphan: bool, known: set[str]) -> set[str]:
        """The thread that a reply to an unknown mail continues, or one of such replies that follow."""
        near = "SELECT thread_id FROM mail WHERE subject = ? AND sent BETWEEN ? AND ?"
        earlier = (subject, sent - SUBJECT_SECONDS, sent + CLOCK_SECONDS)
        if orphan and (row := self._execute(f"{near} ORDER BY sent DESC LIMIT 1", earlier).fetchone()):
            return {row[0]}
        later = (subject, sent - CLOCK_SECONDS, sent + SUBJECT_SECONDS)
        row = self._execute(f"{near} ORDER BY sent LIMIT 1", later).fetchone()
        opening = "SELECT 1 FROM mail WHERE thread_id = ? AND NOT is_reply LIMIT 1"
        return (
            {row[0]} if row and row[0] not in known and not self._execute(opening, row).fetchone() else set()
        )

    def _merge(self, thread_ids: set[str]) -> str:
        """The thread that began first keeps its id. A forgotten one swallows no others."""
        alive = [id_ for id_ in thread_ids if not self._forgotten.has("thread", id_)] or [min(thread_ids)]
        if len(alive) == 1:
            return alive[0]
        query = "SELECT coalesce(min(sent), 0), ?1 FROM mail WHERE thread_id = ?1"
        (_, oldest), *others = sorted(self._execute(query, [id_]).fetchone() for id_ in alive)
        for _, thread_id in others:
            self._execute("UPDATE mail SET thread_id = ? WHERE thread_id = ?", (oldest, thread_id))
            self._forgotten.merge_threads(thread_id, oldest)
            for post in self._changes.thread_posts(thread_id):
                self._changes.replace(replace(post, thread_id=oldest))
        return str(oldest)


def _subject_key(mail: Mail) -> int | None:
    if not mail.subject:
        return None
    digest = blake2b(f"{mail.site}\n{mail.subject}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
