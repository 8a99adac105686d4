"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_shown = False


def show_progress(shown: bool) -> None:
    """Bars are off until the command line turns them on."""
    global _shown
    _shown = shown


@contextmanager
def progress(label: str, total: float | None = None, unit: str = "posts") -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar by a count. Call it once a batch, not once a post."""
    if not _shown:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description:<24}", BarColumn(), f"{{task.completed:,.0f}} {unit}", TimeElapsedColumn())
    with Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4
    ) as bars:
        task = bars.add_task(label, total=total)
        yield lambda count: bars.advance(task, count)
        bars.update(task, total=bars.tasks[0].completed)
