"""One state of the index, with everything that searching it needs."""

from collections.abc import Sequence

from threadseek.forum.settings import MeaningSettings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.engine import Candidates, Index
from threadseek.indexer.schema.documents import ThreadDocument, decode_document
from threadseek.indexer.schema.search_model import SearchModel
from threadseek.search.query.lexicon import Lexicon
from threadseek.search.query.spelling import Speller
from threadseek.search.query.terms import Words, read_words
from threadseek.search.query.variants import Variants
from threadseek.search.query.vectors import QueryVectors
from threadseek.search.rank.baselines import Baselines
from threadseek.search.rank.ranker import Ranker
from threadseek.search.results import ThreadSummary


class Snapshot:
    def __init__(
        self, index: Index, model: SearchModel | None = None, meaning: MeaningSettings | None = None
    ) -> None:
        """Another `model` than the index's own is for experiments: the stored weights stay as they are."""
        self.model = model or index.manifest.model
        self.index = index
        self.language = index.manifest.language
        space = index.manifest.space
        self.ranker = Ranker(
            index, self.model, QueryVectors(index, space, meaning or MeaningSettings()) if space else None
        )
        self.rankers = {"default": self.ranker, "words": Ranker(index, self.model)}
        self.baselines = Baselines(index, self.model.mixture())
        self.lexicon = Lexicon(index)
        self.speller = Speller(index, self.lexicon)
        self.variants = Variants(index, self.lexicon)

    def words(self, text: str) -> Words:
        return read_words([text], self.index)[0]

    def thread(self, thread_id: str) -> ThreadDocument | None:
        (stored,) = self.index.documents([stable_hash(thread_id)])
        return decode_document(stored) if stored else None

    def documents(self, candidates: Candidates) -> list[ThreadDocument | None]:
        """Each candidate's thread. On a cluster, one may have been removed since it was found."""
        keys = candidates.column("key").tolist()
        decoded = self.documents_by_key(keys)
        return [decoded.get(key) for key in keys]

    def documents_by_key(self, keys: Sequence[int]) -> dict[int, ThreadDocument]:
        distinct = list(dict.fromkeys(keys))
        stored = zip(distinct, self.index.documents(distinct), strict=True)
        return {key: decode_document(document) for key, document in stored if document}

    def summaries(self, candidates: Candidates) -> list[ThreadSummary]:
        return summarise([thread for thread in self.documents(candidates) if thread])


def summarise(threads: Sequence[ThreadDocument]) -> list[ThreadSummary]:
    return [
        ThreadSummary(
            thread_id=thread.thread_id,
            title=thread.title,
            author=thread.posts[0].author,
            created_at=thread.posts[0].created_at,
            forum=thread.forum,
            state=thread.state,
            posts=len(thread.posts),
            url=thread.posts[0].url,
        )
        for thread in threads
    ]
