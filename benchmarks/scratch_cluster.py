"""What the cluster benchmarks share: their arguments, and a forum imported onto a test server."""

import argparse
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.servers import VERSIONS, Node
from threadseek.evaluation.trec import read_queries
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.progress import show_progress
from threadseek.forum.settings import ClusterSettings, MeaningSettings, Settings
from threadseek.meaning.cache import FILE_NAME
from threadseek.pipeline import refresh_index


def read_arguments(description: str | None) -> tuple[Path, list[str], str, Path | None]:
    """The post file, the queries, the kind of server, and any file of encoded texts."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("posts", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--server", choices=VERSIONS, default="elasticsearch")
    parser.add_argument("--encoded", type=Path, help=f"the {FILE_NAME} of a data folder with these posts")
    arguments = parser.parse_args()
    show_progress(True)
    return (
        arguments.posts,
        list(read_queries(arguments.queries).values()),
        arguments.server,
        arguments.encoded,
    )


@contextmanager
def imported(
    posts: Path,
    nodes: Sequence[Node] = (),
    shards: int = 1,
    replicas: int = 0,
    encoded: Path | None = None,
    meaning: MeaningSettings | None = None,
) -> Iterator[Settings]:
    """With no nodes, the embedded engine holds the index."""
    url, prefix = ",".join(node.url for node in nodes), f"benchmark{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory() as folder:
        cluster = ClusterSettings(url=url, index_prefix=prefix, shards=shards, replicas=replicas)
        settings = Settings(data=folder, elasticsearch=cluster, meaning=meaning or MeaningSettings())
        ingest(settings, [str(posts)])
        if encoded:
            shutil.copyfile(encoded, Path(folder, FILE_NAME))
        refresh_index(settings)
        yield settings
