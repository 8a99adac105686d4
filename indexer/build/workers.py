"""Run a function over batches on several cores, in order, with only a few results waiting."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, Self, TypeVar

from threadseek.forum.errors import ThreadseekError

Task = TypeVar("Task")
Result = TypeVar("Result")

TASKS_AHEAD = 3  # for each process


class Workers:
    """With one worker, the work is done in this process."""

    def __init__(self, count: int) -> None:
        self._ahead = TASKS_AHEAD * count
        self._early: deque[tuple[tuple[object, object], Future[Any]]] = deque()
        context = multiprocessing.get_context("spawn")
        self._pool = (
            ProcessPoolExecutor(count, context, _follow_parent, (gc.get_threshold(),)) if count > 1 else None
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def prepare(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> None:
        """Work on what `map` is likely to be given next, in this order, while this process is busy."""
        if self._pool:
            with suppress(BrokenProcessPool):  # `map` reports it
                self._early.extend(((function, task), self._pool.submit(function, task)) for task in tasks)

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        if self._pool is None:
            yield from map(function, tasks)
            return
        waiting: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                begun, future = self._early.popleft() if self._early else (None, None)
                waiting.append(
                    future if future and begun == (function, task) else self._pool.submit(function, task)
                )
                if len(waiting) >= self._ahead:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenProcessPool as error:
            raise ThreadseekError(
                "A worker process died, perhaps for lack of memory. Run this again."
            ) from error


def _follow_parent(gc_thresholds: tuple[int, int, int]) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    gc.set_threshold(*gc_thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
