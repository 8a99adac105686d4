"""The second pass of a build: a batch, with its trees, answers and links, as records and documents."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from threadseek.forum.archive.tombstones import BLANKED
from threadseek.forum.arrays.jit import Bools, Ints, offsets
from threadseek.forum.batch import ANONYMOUS, Batch
from threadseek.forum.text.line_kinds import LAST_OWN_KIND
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.text.tokens import tokenizer
from threadseek.forum.thread import NO_POST
from threadseek.indexer.build import missing_parents
from threadseek.indexer.build.inversion import invert
from threadseek.indexer.build.links import ThreadLink, grouped, posts_named
from threadseek.indexer.build.permalinks import find_links
from threadseek.indexer.schema.documents import PostDocument, ThreadDocument
from threadseek.indexer.schema.records import ABSENT, POST, SECONDS_A_DAY, THREAD, UNDATED, Records, name_hash
from threadseek.qa.features.authors import REPLIED, AuthorRecords
from threadseek.qa.verdicts import STATE_NAMES, Verdicts
from threadseek.recon.trees import LINK_NAMES, Trees

MOST_LINKS_IN = 300  # whose words a thread takes on
UNTITLED_CHARACTERS = 80

_name_hash = lru_cache(maxsize=1 << 16)(name_hash)


def make_records(
    batch: Batch,
    trees: Trees,
    verdicts: Verdicts,
    authors: AuthorRecords,
    incoming: Sequence[ThreadLink],
    outgoing: Sequence[ThreadLink],
) -> Records:
    threads, posts = np.zeros(len(batch.threads), THREAD), np.zeros(len(batch.posts), POST)
    roots, sizes = batch.thread_posts[:-1], np.diff(batch.thread_posts)
    rows = np.repeat(np.arange(len(roots)), sizes)
    replies = trees.parents != NO_POST
    dated = ~np.isnan(batch.times)
    posts["key"] = [stable_hash(post.post_id) for post in batch.posts]
    posts["author_name"] = [_name_hash(post.author_name) for post in batch.posts]
    posts["author_id"] = [_name_hash(post.author_id) for post in batch.posts]
    posts["parent"] = np.where(replies, trees.parents - roots[rows], ABSENT)
    posts["day"] = np.where(dated, np.nan_to_num(batch.times) // SECONDS_A_DAY, UNDATED)
    posts["second"] = np.nan_to_num(batch.times) % SECONDS_A_DAY
    posts["by_asker"] = _by_asker(batch)
    accepted = np.array([post.accepted for post in batch.posts], np.bool_) & replies
    posts["answer_probability"] = np.where(accepted, 1, verdicts.probabilities)
    posts["question"] = verdicts.questions - roots[rows]
    posts["exchange_probability"] = np.where(accepted, 1, verdicts.exchange_probabilities)

    threads["key"] = [stable_hash(thread.thread_id) for thread in batch.threads]
    threads["forum"] = [_name_hash(thread.posts[0].forum) for thread in batch.threads]
    threads["site"] = [_name_hash(thread.posts[0].site) for thread in batch.threads]
    threads["first_post"], threads["posts"] = roots, sizes
    threads["started"] = np.where(dated[roots], batch.times[roots], UNDATED)
    years = threads["started"].astype("datetime64[s]").astype("datetime64[Y]").astype(np.int64) + 1970
    threads["year"] = np.where(dated[roots], np.clip(years, 1, datetime.max.replace(tzinfo=UTC).year), 0)
    people = np.where(batch.authors == ANONYMOUS, np.arange(len(posts)) << 32, batch.authors) + rows
    threads["participants"] = np.bincount(rows[np.unique(people, return_index=True)[1]])
    threads["starter_replies"] = authors.look_up(batch.authors[roots])[:, REPLIED]
    threads["state"] = verdicts.states
    threads["answer"] = np.where(verdicts.shown == NO_POST, ABSENT, verdicts.shown - roots)
    threads["answer_probability"] = np.maximum.reduceat(posts["answer_probability"], roots)

    encoded = [
        name.encode()
        for thread in batch.threads
        for name in (thread.thread_id, *(p.post_id for p in thread.posts))
    ]
    id_starts, own_ids = offsets([len(name) for name in encoded]), roots + np.arange(len(roots))
    threads["first_id"] = id_starts[own_ids]
    threads["id_end"] = id_starts[own_ids + 1] - threads["first_id"]
    posts["id_end"] = id_starts[np.arange(len(posts)) + rows + 2] - threads["first_id"][rows]

    links_to, links_from = grouped(incoming, "target_thread"), grouped(outgoing, "source_thread")
    threads["links_out"] = [
        len({link.target_thread for link in links_from[t.thread_id]}) for t in batch.threads
    ]
    headings = []
    for row, thread in enumerate(batch.threads):
        links = links_to[thread.thread_id]
        if not links:
            headings += [thread.title, "", ""]
            continue
        # One link from each thread, so that nobody can lift a thread by repeating a link.
        links = list({link.source_thread: link for link in reversed(links)}.values())
        threads["links_in"][row] = len(links)
        links = links[:MOST_LINKS_IN]
        np.add.at(posts["links_in"], roots[row] + posts_named(links, thread), 1)
        words, questions = (
            "\n".join(getattr(link, part) for link in links) for part in ("context", "source_question")
        )
        headings += [thread.title, words, questions]
    linking = {link.source_post for link in outgoing}
    found = find_links(batch) if linking else ()
    permalinks = [link.span for link in found if link.slug and batch.posts[link.post].post_id in linking]
    terms, term_ends, positions = invert(
        batch, tokenizer(batch.language).tokenize(headings), permalinks, threads, posts
    )
    return Records(
        threads, posts, terms, term_ends, positions, np.frombuffer(bytearray().join(encoded), np.uint8)
    )


def make_documents(
    batch: Batch, trees: Trees, verdicts: Verdicts, outgoing: Sequence[ThreadLink]
) -> list[ThreadDocument]:
    ids: list[str | None] = [*(post.post_id for post in batch.posts), None]  # so that index -1 is no post
    kinds, post_lines = (batch.layout.kinds + ord("0")).tobytes().decode(), batch.layout.post_lines.tolist()
    links_from = grouped(outgoing, "source_post")
    parents, links, confidences = trees.parents.tolist(), trees.links.tolist(), _rounded(trees.confidences)
    ranks, probabilities = verdicts.ranks.tolist(), _rounded(verdicts.probabilities)
    confirmations, by_asker = verdicts.confirmations.tolist(), _by_asker(batch).tolist()
    questions, answers = verdicts.questions.tolist(), verdicts.answers.tolist()
    exchange_probabilities = _rounded(verdicts.exchange_probabilities)
    posts = [
        PostDocument(
            post_id=post.post_id,
            parent_id=ids[parents[at]],
            link=None if parents[at] == NO_POST else LINK_NAMES[links[at]],
            confidence=None if parents[at] == NO_POST else confidences[at],
            link_reason=trees.reasons[at],
            answer_rank=ranks[at] or None,
            answer_probability=probabilities[at],
            question_id=batch.posts[questions[at]].post_id,
            exchange_probability=exchange_probabilities[at],
            answer_id=ids[answers[at]],
            answer_reason=verdicts.reasons[at],
            confirmed_by=ids[confirmations[at]],
            accepted=post.accepted,
            author=post.author_name or post.author_id,
            by_asker=by_asker[at],
            created_at=post.created_at,
            url=post.url,
            body=post.body,
            formatting=post.formatting,
            post_number=post.post_number,
            line_kinds=kinds[post_lines[at] : post_lines[at + 1]],
            linked_threads=list(dict.fromkeys(link.target_thread for link in links_from[post.post_id]))
            if post.post_id in links_from
            else [],
        )
        for at, post in enumerate(batch.posts)
    ]
    missing_parents.note(batch, posts)
    starts = batch.thread_posts.tolist()
    return [
        ThreadDocument(
            thread_id=thread.thread_id,
            title=thread.title or _opening(posts[starts[row]]),
            forum=thread.posts[0].forum,
            site=thread.posts[0].site,
            state=STATE_NAMES[state],
            answer_id=ids[shown],
            chosen_by_owner=thread.curated,
            posts=posts[starts[row] : starts[row + 1]],
        )
        for row, (thread, state, shown) in enumerate(
            zip(batch.threads, verdicts.states.tolist(), verdicts.shown.tolist(), strict=True)
        )
    ]


def _by_asker(batch: Batch) -> Bools:
    roots: Ints = np.repeat(batch.thread_posts[:-1], np.diff(batch.thread_posts))
    same: Bools = (batch.authors == batch.authors[roots]) & (batch.authors != ANONYMOUS)
    same[roots] = True
    return same


def _rounded(probabilities: np.typing.NDArray[np.float32]) -> list[float]:
    rounded: list[float] = probabilities.astype(np.float64).round(4).tolist()
    return rounded


def _opening(post: PostDocument) -> str:
    lines = zip(post.body.split("\n"), post.line_kinds, strict=True)
    said = (line.strip() for line, kind in lines if int(kind) <= LAST_OWN_KIND and line != BLANKED)
    own = next(filter(None, said), "(untitled)")
    return own if len(own) <= UNTITLED_CHARACTERS else own[:UNTITLED_CHARACTERS].rsplit(" ", 1)[0] + "…"
