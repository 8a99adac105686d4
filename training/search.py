"""Fit the shipped search model: python -m training.search DATA"""

import sys
from pathlib import Path

from benchmarks.quality.slicer import Slicer
from benchmarks.scratch_cluster import imported
from threadseek.evaluation.search.fitting import KNOWN_ITEM_WEIGHT, fit_answers, known_items, lessons_from
from threadseek.evaluation.search.tuning import Tuner
from threadseek.forum.progress import show_progress
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.schema.search_model import SHIPPED, SearchModel

FORM_WEIGHT = 0.5  # each judged reply is asked for twice: by title and by whole question


def fit(data: Path) -> SearchModel:
    slicer = Slicer(data)
    with imported(slicer.posts) as settings:
        index = open_engine(settings).open()
        model = Tuner(slicer.tasks(index), SearchModel()).fit()
        lessons = lessons_from(known_items(index, answers=True), model, KNOWN_ITEM_WEIGHT)
        for queries in ("queries", "questions"):
            lessons += lessons_from(slicer.judged(index, queries, "posts", "answers"), model, FORM_WEIGHT)
        return fit_answers(lessons, model)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    show_progress(True)
    fit(Path(sys.argv[1])).save(SHIPPED)
