"""The demo's temporary archive, and the evaluations that fill its /evaluation page."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from threadseek.forum.settings import ENVIRONMENT_PREFIX, Settings, SignInSettings, SiteSettings

FOLDER = Path(__file__).parent
POSTS = FOLDER / "posts.jsonl"
SITE_NAME = "Drizzlewick help"
OWNER_PASSWORD = "demo"  # its sign-in page says so
EVALUATIONS: dict[str, tuple[str | Path, ...]] = {
    "search": ("--queries", FOLDER / "queries.tsv", "--qrels", FOLDER / "threads.qrels"),
    "answers": (POSTS, "--qrels", FOLDER / "answers.qrels"),
    "replies": (POSTS,),
    "pairs": (FOLDER / "chat.jsonl", "--test", POSTS, "--links", "recorded"),
}


@contextmanager
def demo_settings(users: Settings) -> Iterator[Settings]:
    """A temporary archive of the demo. Only the address, encoder and members' password are the user's."""
    # The forum is so small that interpreting the loops is far quicker than compiling them.
    os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
    from threadseek.demo.history import write_history
    from threadseek.forum.archive.ingest import ingest

    with TemporaryDirectory(prefix="threadseek-demo-", ignore_cleanup_errors=True) as folder:
        settings = Settings(
            data=str(Path(folder, "data")),
            workers=1,
            meaning=users.meaning,
            site=SiteSettings(
                name=SITE_NAME, host=users.site.host, port=users.site.port, show_evaluation=True
            ),
            sign_in=SignInSettings(OWNER_PASSWORD, users.sign_in.members_password),
        )
        ingest(settings, [str(POSTS)])
        write_history(settings)
        yield settings


def write_reports(settings: Settings) -> None:
    """Run each `evaluate` command as a user would, out of reach of the user's own settings."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(ENVIRONMENT_PREFIX)
    }
    environment |= {f"{ENVIRONMENT_PREFIX}DATA": settings.data, f"{ENVIRONMENT_PREFIX}WORKERS": "1"}
    for kind, arguments in EVALUATIONS.items():
        finished = subprocess.run(
            [sys.executable, "-m", "threadseek", "evaluate", kind, *arguments, "--report", f"{kind}.html"],
            cwd=settings.data_folder.parent,
            env=environment,
            capture_output=True,
            check=False,
        )
        if finished.returncode:
            click.echo(f"The demo's {kind} report failed:".encode() + b"\n" + finished.stderr, err=True)
