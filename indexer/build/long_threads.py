"""The tree and the answers of a long thread, joined from those of its runs."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import zstandard

from threadseek.forum.arrays.files import replacing
from threadseek.forum.arrays.jit import Int32s
from threadseek.forum.batch import Batch, batches
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.thread import NO_POST
from threadseek.indexer.build.runs import Run, cut, excerpts
from threadseek.indexer.schema.pack import from_array, pack, to_array, unpack
from threadseek.qa.rank import SHOWN
from threadseek.qa.verdicts import PROBABLY_SOLVED, Verdicts
from threadseek.recon.trees import Trees

FOLDER = "runs"  # in a generation's folder, with a file for each long thread
POST_NUMBERS = ("parents", "confirmations", "questions", "answers", "shown")
OF_THREADS = ("states", "shown")

Models = Callable[[Batch], tuple[Trees, Verdicts]]


@dataclass(slots=True)
class Findings:
    """About one run and the posts read with it. Posts are named by their number in the whole thread."""

    places: Int32s  # ascending
    trees: Trees
    verdicts: Verdicts

    def encoded(self) -> bytes:
        arrays: dict[str, Any] = {"places": self.places}
        for part in (self.trees, self.verdicts):
            for field in fields(part):
                values = getattr(part, field.name)
                arrays[f"{type(part).__name__}.{field.name}"] = (
                    to_array(values) if field.name == "reasons" else values
                )
        return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(pack(arrays))

    @classmethod
    def decoded(cls, stored: bytes) -> "Findings":
        arrays = unpack(bytearray(zstandard.decompress(stored)))

        def part(kind: Any) -> Any:
            values = {field.name: arrays[f"{kind.__name__}.{field.name}"] for field in fields(kind)}
            return kind(**values | {"reasons": from_array(values["reasons"])})

        return cls(arrays["places"], part(Trees), part(Verdicts))


def read_in_runs(batch: Batch, models: Models, generation_folder: Path) -> tuple[Trees, Verdicts]:
    """For a batch of one thread. Only the runs that changed since the last call go to the models."""
    (thread,) = batch.threads
    path = generation_folder / FOLDER / f"{stable_hash(thread.thread_id):x}"
    runs, saved, findings = cut(thread), {}, {}
    with suppress(FileNotFoundError, msgspec.DecodeError, zstandard.ZstdError):  # then it is made anew
        saved = msgspec.msgpack.decode(path.read_bytes(), type=dict[bytes, bytes])
        findings = {run: Findings.decoded(saved[run.digest]) for run in runs if run.digest in saved}
    if changed := [run for run in runs if run not in findings]:
        for run, found in zip(changed, _read(batch, changed, models), strict=True):
            findings[run], saved[run.digest] = found, found.encoded()
    if changed or len(saved) > len(runs):
        with replacing(path) as file:
            file.write(msgspec.msgpack.encode({run.digest: saved[run.digest] for run in runs}))
    return _joined(batch, runs, [findings[run] for run in runs])


def _read(batch: Batch, runs: Sequence[Run], models: Models) -> Iterator[Findings]:
    for group in batches(excerpts(batch, runs), batch.language):
        trees, verdicts = models(group)
        places = np.concatenate([*(thread.places for thread in group.threads), [NO_POST]], dtype=np.int32)
        for row in range(len(group.threads)):
            posts = slice(*group.thread_posts[row : row + 2])
            yield Findings(places[posts], *(_share(part, row, posts, places) for part in (trees, verdicts)))


def _share(part: Any, row: int, posts: slice, places: Int32s) -> Any:
    """One thread's share of a batch's Trees or Verdicts."""
    share = {}
    for field in fields(part):
        values = getattr(part, field.name)[slice(row, row + 1) if field.name in OF_THREADS else posts]
        share[field.name] = places[values] if field.name in POST_NUMBERS else values
    return type(part)(**share)


def _joined(batch: Batch, runs: Sequence[Run], findings: Sequence[Findings]) -> tuple[Trees, Verdicts]:
    owns = [slice(*found.places.searchsorted(run[:2])) for run, found in zip(runs, findings, strict=True)]
    trees = _concatenated([found.trees for found in findings], owns)
    verdicts = _concatenated([found.verdicts for found in findings], owns)
    # Each run shares out the chance of answering the root as if it had no rivals. The nth counts for 1/n.
    weights = 1 / np.arange(1, len(runs) + 1, dtype=np.float32)
    shares = weights.repeat([run.end - run.first for run in runs])
    verdicts.probabilities *= shares
    verdicts.exchange_probabilities *= np.where(verdicts.questions == 0, shares, 1)
    _settle(verdicts, findings, weights.tolist())

    # Runs may disagree on whether a post that both of them read asks a question.
    orphans = verdicts.questions[verdicts.questions] != verdicts.questions
    verdicts.questions[orphans], verdicts.exchange_probabilities[orphans] = 0, verdicts.probabilities[orphans]
    verdicts.answers[:] = NO_POST
    for found in reversed(findings):
        answered = found.verdicts.answers != NO_POST
        questions, answers = found.places[answered], found.verdicts.answers[answered]
        agreed = verdicts.questions[answers] == questions
        verdicts.answers[questions[agreed]] = answers[agreed]
    verdicts.answers[0] = verdicts.shown[0]

    accepted = np.array([post.accepted for post in batch.posts[1:]])
    order = np.lexsort((-verdicts.scores[1:], -verdicts.probabilities[1:], ~accepted))
    verdicts.ranks[order + 1] = np.arange(1, len(batch.posts))
    return trees, verdicts


def _concatenated(parts: Sequence[Any], owns: Sequence[slice]) -> Any:
    """The Trees or Verdicts of the runs' own posts. What is said of the thread is the first run's."""
    whole = {}
    for field in fields(parts[0]):
        columns = [getattr(part, field.name) for part in parts]
        shares = columns[:1] if field.name in OF_THREADS else map(operator.getitem, columns, owns)
        whole[field.name] = [*chain(*shares)] if field.name == "reasons" else np.concatenate([*shares])
    return type(parts[0])(**whole)


def _settle(verdicts: Verdicts, findings: Sequence[Findings], weights: Sequence[float]) -> None:
    """The run that comes nearest to solving the thread gives it its state and its answer."""

    def standing(number: int) -> tuple[int, float]:
        own = findings[number].verdicts
        chance = own.probabilities[findings[number].places == own.shown[0]].sum()
        return int(own.states[0]), float(chance) * weights[number]

    best = max(range(len(findings)), key=standing)
    (state, chance), found, own = standing(best), findings[best], findings[best].verdicts
    shown = own.shown[0] if state >= PROBABLY_SOLVED or chance >= SHOWN else NO_POST
    verdicts.states[0], verdicts.shown[0] = state, shown
    if shown != NO_POST:  # it may be an older post, which this run confirms
        at = found.places.searchsorted(shown)
        verdicts.probabilities[shown] = verdicts.exchange_probabilities[shown] = own.probabilities[at]
        verdicts.reasons[shown], verdicts.confirmations[shown] = own.reasons[at], own.confirmations[at]
        verdicts.questions[shown] = 0
