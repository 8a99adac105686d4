"""The shipped tables of word and phrase pairs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from threadseek.forum.batch import Batch, batches
from threadseek.learning.model_file import Seen
from threadseek.recon.cpmi.corpus import PairCorpus
from threadseek.recon.cpmi.relevance import PAIRS, PairRelevance
from training.data import communities, read_threads


def train(data: Path) -> None:
    seen = Seen()

    def noted(parts: Iterable[Batch]) -> Iterator[Batch]:
        nonlocal seen
        for batch in parts:
            seen |= Seen.of(batch.threads)
            yield batch

    corpus = PairCorpus.gather(noted(batches(read_threads(data / "forums", *communities(data)))))
    PAIRS.save(PAIRS.shipped, PairRelevance.fit(corpus, "english").to_arrays(), seen)
