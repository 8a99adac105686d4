"""All that can be read off a batch before any weight is applied."""

import re
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints
from threadseek.forum.batch import Batch
from threadseek.forum.text.prose import Prose
from threadseek.qa.baselines import similarity_scores
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.features.overlap import addressees
from threadseek.qa.features.phrases import Phrasebook, PhraseRows, Reading
from threadseek.qa.features.roles import Roles
from threadseek.recon.cpmi.relevance import PairRelevance
from threadseek.recon.trees import Trees

# The margin gives a thread of a few words the benefit of the doubt.
MIN_IDIOM_SHARE, IDIOM_MARGIN = 0.15, 2
# Where a forum has no mark for it, askers edit their title.
SOLVED_TAG = re.compile(
    r"(?i)(?:^|[\[(【])(?:(?:re)?solved|gelöst|résolu|resuelto|risolto|解決済?み?)[\])】:]"
)
MIN_AUTHORS_FOR_RECORDS = 50  # in a smaller forum everybody looks like a newcomer


@dataclass(slots=True)
class AnswerEvidence:
    roles: Roles
    parents: Ints  # [posts] a root is its own
    confidences: Float32s
    prose: Prose
    reading: Reading
    titles: Prose
    title_rows: PhraseRows
    tagged_solved: Bools  # [threads] by the title; it counts towards the state, but is no feature
    legible: Bools  # [posts] whether the thread is in a language that the phrasebook knows
    addressees: tuple[Ints, Ints]
    times: Floats
    records: Int32s  # [posts, authors.COLUMNS]; all -1 if the forum is too small to tell
    similarities: Floats
    relevances: Float32s  # [posts, 2] content and functional relevance to the question

    @classmethod
    def gather(
        cls, batch: Batch, trees: Trees, authors: AuthorRecords, book: Phrasebook, pairs: PairRelevance
    ) -> "AnswerEvidence":
        roles = Roles.of(batch)
        prose, titles = Prose.of_posts(batch), Prose.of_texts(batch.titles)
        reading = book.read(prose)
        posts = np.arange(len(batch.posts), dtype=np.int32)
        idioms = roles.each_thread(np.add, reading.idioms) + IDIOM_MARGIN
        records = authors.look_up(batch.authors)
        return cls(
            roles=roles,
            parents=np.where(roles.is_reply, trees.parents, roles.roots),
            confidences=trees.confidences,
            prose=prose,
            reading=reading,
            titles=titles,
            title_rows=book.read(titles).rows,
            tagged_solved=np.array([bool(SOLVED_TAG.search(thread.title)) for thread in batch.threads], bool),
            legible=idioms >= MIN_IDIOM_SHARE * roles.each_thread(np.add, np.diff(prose.text_terms) - 2),
            addressees=addressees(batch, roles, prose),
            times=batch.times,
            records=records if len(authors.authors) >= MIN_AUTHORS_FOR_RECORDS else np.full_like(records, -1),
            similarities=similarity_scores(batch),
            relevances=np.column_stack(pairs.score(batch, roles.roots.astype(np.int32), posts)),
        )
