"""The log as files: a table for spreadsheets, and queries with judgments for `evaluate` and `train`."""

import csv
from collections import defaultdict
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from io import BytesIO, StringIO

from flask import Response

from threadseek.evaluation.trec import write_qrels, write_queries
from threadseek.forum.errors import NotFoundError
from threadseek.search.usage.log import KEPT_DAYS
from threadseek.search.usage.tallies import REACTIONS, SEARCHES, Period
from threadseek.search.web.access.guards import owner_blueprint
from threadseek.search.web.site import current_site, searcher

exports = owner_blueprint("exports")

Judgments = dict[str, dict[str, int]]  # grades by query and document


def period(days: int = KEPT_DAYS) -> Period:
    log = current_site().log
    assert log, "the owner's pages exist only beside the log"
    log.flush()
    return Period(log, days)


@exports.get("/searches.csv")
def table() -> Response:
    text = StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["query", "searches", "found nothing", "clicks", "helped", "did not help"])
    for query, tally in period().by_query(f"{SEARCHES} + {REACTIONS}").items():
        # A spreadsheet would run =1+1 as a formula, and turn 007 or 1-2 into a number or a date.
        cell = query if query[:1].isalpha() else f"'{query}"
        writer.writerow([cell, tally.searches, tally.nothing, tally.clicks, tally.helped, tally.unhelpful])
    return _download(text.getvalue().encode("utf-8-sig"), "text/csv")


@exports.get("/queries.tsv")
def queries() -> Response:
    file = BytesIO()
    write_queries({_query_id(query): query for query in _judgments(posts=False)}, file)
    return _download(file.getvalue(), "text/tab-separated-values")


@exports.get("/<any(threads, posts):unit>.qrels")
def qrels(unit: str) -> Response:
    file = BytesIO()
    write_qrels({_query_id(query): grades for query, grades in _judgments(unit == "posts").items()}, file)
    return _download(file.getvalue(), "text/plain")


def _judgments(posts: bool) -> Judgments:
    """Of what is still there: a hidden or removed thread leaves no judgment."""

    @cache
    def posts_of(thread_id: str) -> set[str]:
        with suppress(NotFoundError):
            return {post.post_id for post in searcher().thread(thread_id).posts}
        return set()

    judgments: Judgments = defaultdict(dict)
    for key, tally in (period().by_post if posts else period().by_thread)(REACTIONS).items():
        query, thread_id, document = key[0], key[1], key[-1]
        if document in posts_of(thread_id) if posts else posts_of(thread_id):
            judgments[query][document] = tally.grade
    return judgments


def _query_id(query: str) -> str:
    """From the words alone, so that files downloaded at different times agree."""
    return "q" + blake2b(query.encode(), digest_size=6).hexdigest()


def _download(content: bytes, mimetype: str) -> Response:
    return Response(content, mimetype=mimetype, headers={"Content-Disposition": "attachment"})
