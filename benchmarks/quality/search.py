"""The default ranker on the Slicer forum, cross-validated, against BM25."""

import tempfile
from pathlib import Path

from benchmarks.quality.markdown import markdown_table
from benchmarks.quality.slicer import TASKS, Slicer, score
from benchmarks.scratch_cluster import imported
from benchmarks.speed.peers import Bm25s
from threadseek.evaluation.measures import per_query
from threadseek.evaluation.search.judged import Judged, scratch_index
from threadseek.evaluation.search.tuning import Run, Tuner
from threadseek.evaluation.statistics import paired_randomisation
from threadseek.forum.archive.export import write_posts
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.post import Post
from threadseek.indexer.build.builder import Variation
from threadseek.indexer.engine import Index
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.schema.search_model import SearchModel
from threadseek.pipeline import refresh_index

DEPTH, POSTS_FOR_THREADS = 1000, 5000
UPDATED_SHARE, UPDATES = 0.2, 10


def figures(data: Path) -> dict[str, str]:
    slicer = Slicer(data)
    posts = list(read_posts(slicer.posts))
    roots = {post.post_id for post in posts if post.title}
    with imported(slicer.posts) as settings:
        index = open_engine(settings).open()
        tasks = slicer.tasks(index)
        systems = {"BM25 over posts": _bm25(posts, tasks), "**default**": _cross_validated(slicer, index)}
        for name, variation in {
            "default, without links": Variation(links=False),
            "default, over chains for trees": Variation(trees="last"),
        }.items():
            with scratch_index(settings, index.manifest, variation) as other:
                systems[name] = _cross_validated(slicer, other)
        no_tree = SearchModel(smoothing={"dialogue": 0.0})
        systems["default, with no tree"] = Tuner(tasks, no_tree, False).cross_validate(
            tasks[0].folds(), tasks
        )
        for runs in systems.values():
            runs.append(
                {query: [post for post in found if post not in roots] for query, found in runs[2].items()}
            )
        fresh = [score(task.run(), task) for task in tasks]
        return {
            "search": _table(systems, [*tasks, tasks[2]]),
            "search-updates": _after_updates(slicer, posts, fresh),
        }


def _cross_validated(slicer: Slicer, index: Index) -> list[Run]:
    """From nothing: neither the shipped weights nor the shipped smoothing takes part in the choice."""
    tasks = slicer.tasks(index)
    return Tuner(tasks, SearchModel()).cross_validate(tasks[0].folds(), tasks)


def _bm25(posts: list[Post], tasks: list[Judged]) -> list[Run]:
    peer, thread_of = Bm25s(posts), {post.post_id: post.thread_id for post in posts}
    runs = []
    for task in tasks:
        found = peer.plain(list(task.queries.values()), POSTS_FOR_THREADS)
        if task.unit == "threads":
            found = [list(dict.fromkeys(thread_of[post] for post in ranking)) for ranking in found]
        runs.append({query: ranking[:DEPTH] for query, ranking in zip(task.queries, found, strict=True)})
    return runs


def _table(systems: dict[str, list[Run]], tasks: list[Judged]) -> str:
    precisions = {
        name: [per_query(run, task.qrels, ["MAP"])["MAP"] for run, task in zip(runs, tasks, strict=True)]
        for name, runs in systems.items()
    }
    (baseline_name, baseline), *others = precisions.items()
    rows = [[baseline_name, *(float(values.mean()) for values in baseline)]]
    for name, found in others:
        cells = (
            f"{ours.mean():.4f} ({ours.mean() / theirs.mean():.2f}×)"
            + "*" * (paired_randomisation(ours, theirs) < 0.01)
            for ours, theirs in zip(found, baseline, strict=True)
        )
        rows.append([name, *(cell.replace("*", "\\*") for cell in cells)])
    return markdown_table(["MAP", *TASKS, "titles → replies"], rows)


def _after_updates(slicer: Slicer, posts: list[Post], fresh: list[float]) -> str:
    posts = sorted(posts, key=lambda post: post.created_at or "")
    first, step = round(len(posts) * (1 - UPDATED_SHARE)), round(len(posts) * UPDATED_SHARE / UPDATES) + 1
    with tempfile.TemporaryDirectory() as folder:

        def saved(some: list[Post]) -> Path:
            with Path(folder, "posts.jsonl").open("wb") as file:
                write_posts(some, file)
            return Path(file.name)

        with imported(saved(posts[:first])) as settings:
            engine = open_engine(settings)
            generation = engine.open().manifest.generation
            for start in range(first, len(posts), step):
                ingest(settings, [str(saved(posts[start : start + step]))])
                refresh_index(settings)
            rebuilt = engine.open().manifest.generation != generation
            updated = [score(task.run(), task) for task in slicer.tasks(engine.open())]
    changes = [f"{after / before - 1:+.2%}" for before, after in zip(fresh, updated, strict=True)]
    label = "Change in MAP" + " (the index was rebuilt on the way)" * rebuilt
    return markdown_table(["", *TASKS], [[label, *changes]])
