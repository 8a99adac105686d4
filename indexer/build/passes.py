"""The work on one batch of threads, in each pass of a build. It may run in another process."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from threadseek.forum.archive.reader import Archive
from threadseek.forum.batch import Batch, analyse
from threadseek.indexer.build.assembly import make_documents, make_records
from threadseek.indexer.build.links import BatchLinks, LinkTable, collect_links
from threadseek.indexer.build.long_threads import read_in_runs
from threadseek.indexer.build.runs import LONG_THREAD_POSTS
from threadseek.indexer.build.signatures import mark_signatures
from threadseek.indexer.build.stand_ins import close_removed_questions, label_stand_ins
from threadseek.indexer.build.survey import BatchSurvey, count_spellings, survey_batch
from threadseek.indexer.engine import STATISTICS_FILE, IndexedBatch
from threadseek.indexer.schema.documents import encode_documents
from threadseek.indexer.schema.pack import map_file, unpack
from threadseek.indexer.schema.postings import weigh
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.smoothing import Smoothing
from threadseek.qa.curated import overrule
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.model import AnswerModel, load_answer_model
from threadseek.qa.rank import rank_answers
from threadseek.qa.verdicts import Verdicts
from threadseek.recon.model import ReplyModel, load_reply_model
from threadseek.recon.reconstruct import reconstruct
from threadseek.recon.trees import Trees

MOST_KEPT_CHARACTERS = 20_000_000


@dataclass(frozen=True, slots=True)
class Job:
    data_folder: Path
    models_folder: Path
    generation_folder: Path
    language: str
    smoothing: Smoothing
    trees: str = "default"  # the reconstruction method
    links: bool = True
    fewest_spelling_uses: int = 1
    # An update's passes follow at once, so within one process they share the long thread that was read last.
    _kept: dict[str, Batch] = field(default_factory=dict, compare=False)

    def survey(self, thread_ids: list[str]) -> tuple[BatchSurvey, BatchLinks]:
        batch = self._read(thread_ids)
        links = collect_links(batch) if self.links else BatchLinks([], [], set())
        return survey_batch(batch, self.fewest_spelling_uses), links

    def find_links_and_spellings(self, thread_ids: list[str]) -> tuple[BatchLinks, list[str]]:
        batch = self._read(thread_ids)
        if _is_long(batch) and len(batch.bodies.text) <= MOST_KEPT_CHARACTERS:
            self._kept.clear()
            self._kept[thread_ids[0]] = batch
        return collect_links(batch), list(count_spellings(batch))

    def index(self, thread_ids: list[str]) -> IndexedBatch:
        statistics, authors, _, _ = _frozen(self)
        batch = self._read(thread_ids)
        if _is_long(batch):
            trees, verdicts = read_in_runs(batch, self._models, self.generation_folder)
        else:
            trees, verdicts = self._models(batch)
        overrule(batch, verdicts)
        close_removed_questions(batch, verdicts)
        mark_signatures(batch, statistics.endings, statistics.threads)
        with closing(LinkTable(self.generation_folder)) as table:
            incoming, outgoing = table.leading_to(thread_ids), table.leaving(thread_ids)
        records = make_records(batch, trees, verdicts, authors, incoming, outgoing)
        documents = make_documents(batch, trees, verdicts, outgoing)
        del batch  # most of the memory that a long thread takes
        label_stand_ins(documents)
        forums = [document.forum or "" for document in documents]
        return IndexedBatch(
            records, *weigh(records, statistics, self.smoothing), encode_documents(documents), forums
        )

    def _models(self, batch: Batch) -> tuple[Trees, Verdicts]:
        _, authors, reply_model, answer_model = _frozen(self)
        trees = reconstruct(batch, reply_model, self.trees)
        return trees, rank_answers(batch, trees, authors, answer_model)

    def _read(self, thread_ids: list[str]) -> Batch:
        if kept := self._kept.pop(thread_ids[0], None):
            return kept
        with Archive.open(self.data_folder) as archive:
            return analyse(list(archive.threads(thread_ids, stand_ins=True)), self.language)


def _is_long(batch: Batch) -> bool:
    """The builder gives a long thread a batch of its own."""
    return any(len(thread.posts) > LONG_THREAD_POSTS for thread in batch.threads)


@lru_cache(maxsize=1)
def _frozen(job: Job) -> tuple[Statistics, AuthorRecords, ReplyModel, AnswerModel]:
    arrays = unpack(map_file(job.generation_folder / STATISTICS_FILE))
    models = load_reply_model(job.models_folder), load_answer_model(job.models_folder)
    return Statistics(arrays), AuthorRecords.from_arrays(arrays), *models
