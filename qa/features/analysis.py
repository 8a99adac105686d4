"""All that can be read off a batch before any weight is applied."""

import re
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.mentions import addressees
from threadseek.forum.text.prose import Prose
from threadseek.qa.baselines import similarity_scores
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.features.outcomes import Outcomes
from threadseek.qa.features.phrases import Phrasebook, PhraseRows, Reading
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
    turns: Turns
    parents: Ints  # [posts] a root is its own
    confidences: Float32s
    prose: Prose
    reading: Reading
    outcomes: Outcomes
    titles: Prose
    title_rows: PhraseRows
    tagged_solved: Bools  # [threads] by the title; it counts towards the state, but is no feature
    legible: Bools  # [posts] whether the thread is in a language that the phrasebook knows
    addressees: tuple[Ints, Ints]
    times: Floats
    records: Int32s  # [posts, authors.COLUMNS]; all -1 if the forum is too small to tell
    similarities: Floats

    @classmethod
    def gather(cls, batch: Batch, trees: Trees, authors: AuthorRecords, book: Phrasebook) -> "AnswerEvidence":
        turns = Turns.of(batch)
        prose, titles = Prose.of_posts(batch), Prose.of_texts(batch.titles)
        reading = book.read(prose)
        idioms = turns.each_thread(np.add, reading.idioms) + IDIOM_MARGIN
        records = authors.look_up(batch.authors)
        return cls(
            turns=turns,
            parents=np.where(turns.is_reply, trees.parents, turns.roots).astype(np.int64),
            confidences=trees.confidences,
            prose=prose,
            reading=reading,
            outcomes=Outcomes.read(batch, turns),
            titles=titles,
            title_rows=book.read(titles).rows,
            tagged_solved=np.array([bool(SOLVED_TAG.search(thread.title)) for thread in batch.threads], bool),
            legible=idioms >= MIN_IDIOM_SHARE * turns.each_thread(np.add, np.diff(prose.text_terms) - 2),
            addressees=addressees(batch, turns),
            times=batch.times,
            records=records if len(authors.authors) >= MIN_AUTHORS_FOR_RECORDS else np.full_like(records, -1),
            similarities=similarity_scores(batch, turns),
        )
