"""Answers from across a forum: SemEval's subtask C, and how often `ask` says that it found nothing."""

from pathlib import Path

from benchmarks.quality.markdown import markdown_table
from benchmarks.quality.slicer import Slicer, score, semeval
from benchmarks.scratch_cluster import imported
from threadseek.search.searcher import Searcher


def figures(data: Path) -> dict[str, str]:
    with semeval(data, "dev2016") as judged:
        runs = {
            "The given order": judged.given,
            "`bm25`": judged.run(ranker="bm25"),
            "**default**": judged.run(),
        }
        rows = [[name, f"{100 * score(run, judged, 'SemEval-MAP'):.2f}"] for name, run in runs.items()]
    slicer = Slicer(data)
    with imported(slicer.posts) as settings:
        searcher = Searcher(settings)
        titles, questions, _ = slicer.tasks(searcher.engine.open())
        asked = {
            "Slicer's titles": titles,
            "Slicer's whole questions": questions,
            "Questions about Qatar": judged,
        }
        shares = []
        for name, source in asked.items():
            empty = sum(not searcher.ask(text).hits for text in source.queries.values())
            shares.append([name, len(source.queries), f"{empty / len(source.queries):.0%}"])
    return {
        "asking": markdown_table(["SemEval dev2016, subtask C", "Official MAP"], rows),
        "asking-nothing": markdown_table(
            ["Asked of the Slicer forum", "Queries", "Nothing good found"], shares
        ),
    }
