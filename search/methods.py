"""The names of rankers and units, apart from their code so that the command line can list them at once."""

from typing import Literal, get_args

from threadseek.forum.errors import QueryError

Unit = Literal["threads", "posts", "answers"]
UNITS: tuple[Unit, ...] = get_args(Unit)
RANKERS = ("default", "words", "bm25", "post", "thread", "dialogue")
MAX_DEPTH = 10_000  # of a run


def check_choices(ranker: str = "default", unit: str = "threads", depth: int = 1) -> None:
    for what, choice, choices in (("ranker", ranker, RANKERS), ("unit", unit, UNITS)):
        if choice not in choices:
            raise QueryError(f"The {what} {choice!r} is not one of: {', '.join(choices)}.")
    if not 1 <= depth <= MAX_DEPTH:
        raise QueryError(f"The depth goes from 1 to the limit of {MAX_DEPTH:,}.")
