"""Give every post of a batch a parent."""

import numpy as np

from threadseek.forum.arrays.jit import Float32s, Int32s
from threadseek.forum.batch import Batch
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.thread import NO_POST
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.methods import METHODS
from threadseek.recon.model import ReplyModel
from threadseek.recon.reasons import explain
from threadseek.recon.trees import CITED, INFERRED, STORED, Trees

__all__ = ["METHODS", "choose_parents", "reconstruct"]


def reconstruct(batch: Batch, model: ReplyModel, method: str = "default") -> Trees:
    """Recorded and cited parents are kept, and inform the rest of their thread."""
    evidence = ReplyEvidence.of(batch, model.lexicon)
    stored = batch.stored_parents != NO_POST
    parents, confidences = choose_parents(
        batch, evidence, model, method, np.where(stored, batch.stored_parents, evidence.cited)
    )
    links = np.select([stored, evidence.cited != NO_POST], [STORED, CITED], INFERRED).astype(np.uint8)
    return Trees(parents, links, confidences, explain(evidence, parents, links))


def choose_parents(
    batch: Batch, evidence: ReplyEvidence, model: ReplyModel, method: str, clamped: Int32s
) -> tuple[Int32s, Float32s]:
    """Each post's parent and its probability. A root has NO_POST, and 1."""
    if method not in METHODS:
        raise ThreadseekError(f"The method {method!r} is not one of: {', '.join(METHODS)}.")
    if method == "default":
        candidates, scores, chances = model.default.weigh(batch, evidence, clamped)
    else:
        candidates, scores, chances = model.linear.weigh(evidence, clamped, method)
    confidences = np.append(np.minimum(chances, 1), 1)[candidates.best(scores)]
    return candidates.winners(scores), confidences.astype(np.float32)
