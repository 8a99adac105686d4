"""The threadCRF paper's Table 9 on the Slicer forum: language models smoothed in different ways."""

from pathlib import Path

from msgspec.structs import replace

from benchmarks.quality.markdown import markdown_table
from threadseek.evaluation.measures import means
from threadseek.evaluation.search.judged import Judged, scratch_index
from threadseek.evaluation.search.tuning import GRID, SmoothingSearch
from threadseek.indexer.build.builder import Variation
from threadseek.indexer.smoothing import Smoothing
from threadseek.search.query.terms import read_words
from threadseek.search.rank.baselines import Baselines
from training.search_data import Forums

MEASURES = ("MAP", "P@1", "P@10")
DEPTH = 1000
# The ranker, the trees, and the paper's own MAP, P@1 and P@10 on CNET.
ROWS = {
    "Post only (`post`)": ("post", "last", "0.4893 / 0.4671 / 0.3532"),
    "Post + title, no tree": ("no tree", "last", None),
    "Post + title + thread (`thread`)": ("thread", "last", "0.4959 / 0.4643 / 0.3634"),
    "Dialogue over a chain": ("dialogue", "last", None),
    "Dialogue over Ranking SVM trees": ("dialogue", "ranking-svm", "0.5084 / 0.4999 / 0.3964"),
    "Dialogue over the paper's threadCRF trees": ("dialogue", "paper", "0.5064 / 0.5357 / 0.4036"),
    "Dialogue over the default trees (`dialogue`)": ("dialogue", "default", None),
}


def figures(data: Path) -> dict[str, str]:
    forums, rows = Forums(data), {}
    like = replace(forums.index("slicer").manifest, space=None)
    for trees in dict.fromkeys(trees for _, trees, _ in ROWS.values()):
        with scratch_index(forums.settings("slicer"), like, Variation(trees=trees, links=False)) as index:
            threads, _, posts = forums.links(index)
            for name, (ranker, wanted, published) in ROWS.items():
                if wanted == trees:
                    rows[name] = [name, *_cross_validated(threads, posts, ranker), published]
    columns = [
        "Model",
        *(f"Threads: {measure}" for measure in MEASURES),
        "Posts: MAP",
        "The paper, on other data",
    ]
    return {"search-table-9": markdown_table(columns, [rows[name] for name in ROWS])}


def _cross_validated(threads: Judged, posts: Judged, ranker: str) -> list[float]:
    grid = {**GRID, "dialogue": (0.0,)} if ranker in ("post", "no tree") else GRID
    ranker = "dialogue" if ranker == "no tree" else ranker
    search, index = SmoothingSearch(threads, Smoothing(), ranker, grid), threads.index
    by_thread, by_post = {}, {}
    for fold in threads.folds():
        baselines, queries = Baselines(index, search.best(fold)), threads.only(fold).queries
        for query, words in zip(queries, read_words(list(queries.values()), index), strict=True):
            found = baselines.rank_among(baselines.everything, ranker, words, True, 10 * DEPTH)
            by_post[query] = found.take(slice(DEPTH)).ids()
            by_thread[query] = list(dict.fromkeys(found.threads().ids()))[:DEPTH]
    return [*means(by_thread, threads.qrels, MEASURES).values(), means(by_post, posts.qrels, ["MAP"])["MAP"]]
