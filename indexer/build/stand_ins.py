"""How a thread looks once its question is gone. The words are only shown: no search finds them."""

from collections.abc import Iterable

from threadseek.forum.batch import Batch
from threadseek.forum.thread import STAND_IN_ID
from threadseek.indexer.schema.documents import ThreadDocument
from threadseek.qa.verdicts import DISCUSSION, UNANSWERED, Verdicts

TITLE = "(question removed)"
BODY = "The post that opened this thread was removed."


def close_removed_questions(batch: Batch, verdicts: Verdicts) -> None:
    """Nobody waits for an answer to one."""
    for row, thread in enumerate(batch.threads):
        if thread.posts[0].post_id == STAND_IN_ID and verdicts.states[row] == UNANSWERED:
            verdicts.states[row] = DISCUSSION


def label_stand_ins(documents: Iterable[ThreadDocument]) -> None:
    for document in documents:
        if document.posts[0].post_id == STAND_IN_ID:
            document.title, document.posts[0].body = TITLE, BODY
