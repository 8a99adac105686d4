"""One-letter slips on the Slicer forum: how often a search recovers, and how often it mends a right word."""

import random
import re
import string
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.quality.markdown import markdown_table
from threadseek.evaluation.trec import read_queries
from threadseek.search.searcher import Searcher
from training.search_data import Forums

SLIPS_A_QUERY = 20
WORD = re.compile(r"\b[A-Za-z][a-z]{2,}\b")


def figures(data: Path) -> dict[str, str]:
    return {"slips": table(Searcher(Forums(data).settings("slicer")), data)}


def table(searcher: Searcher, data: Path) -> str:
    rows = []
    for name, file in (("Everyday keywords", "queries"), ("Everyday questions", "questions")):
        queries = list(read_queries(data / f"search/everyday/{file}.tsv").values())
        trials = list(recoveries(searcher, queries, SLIPS_A_QUERY))
        shares = (f"{sum(column) / len(trials):.1%}" for column in zip(*trials, strict=True))
        changed = sum(searcher.search(query, limit=1).corrected is not None for query in queries)
        rows.append([name, f"{len(trials):,}", *shares, f"{changed} of {len(queries)}"])
    return markdown_table(
        ["Queries", "Slips", "Recovered", "With `--literal`", "Clean queries changed"], rows
    )


def recoveries(searcher: Searcher, queries: Sequence[str], slips: int) -> Iterator[tuple[bool, bool]]:
    """For each slip, whether its first hit is among the clean query's first three: corrected, and literal."""
    dice = random.Random(0)
    for query in filter(WORD.search, queries):
        best = {hit.thread_id for hit in searcher.search(query, limit=3, literal=True).hits}
        for _ in range(slips):
            typed = with_slip(query, dice)
            corrected, literal = (
                searcher.search(typed, limit=1, literal=flag).hits for flag in (False, True)
            )
            yield (
                any(hit.thread_id in best for hit in corrected),
                any(hit.thread_id in best for hit in literal),
            )


def with_slip(query: str, dice: random.Random) -> str:
    """One letter of one word of three or more is left out, added, changed, or swapped with the next."""
    while True:
        at = dice.randrange(*dice.choice(list(WORD.finditer(query))).span())
        letter, rest = dice.choice(string.ascii_lowercase), query[at + 1 :]
        swapped = rest[0] + query[at] + rest[1:] if rest[:1].isalpha() else query[at:]
        typed = query[:at] + dice.choice((rest, query[at] + letter + rest, letter + rest, swapped))
        if typed != query:
            return typed
