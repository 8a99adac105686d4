"""Give every post of a batch a parent."""

import numpy as np

from forum.batch import Batch
from recon.model import ReplyModel
from recon.trees import INFERRED, NO_PARENT, STORED, Trees

METHODS = ("default", "first", "last")


def reconstruct(batch: Batch, model: ReplyModel, method: str = "default") -> Trees:
    posts = np.arange(len(batch.posts))
    roots = np.repeat(batch.thread_posts[:-1], np.diff(batch.thread_posts))
    parents = roots.copy() if method == "first" else posts - 1
    if method == "default":
        layout = batch.layout
        lines = np.flatnonzero((layout.sources >= 0) & (layout.depths == 1))
        parents[layout.post_lines.searchsorted(lines, "right") - 1] = layout.sources[lines]
    stored = batch.stored_parents >= 0
    parents = np.where(posts == roots, NO_PARENT, np.where(stored, batch.stored_parents, parents))
    return Trees(
        parents.astype(np.int32),
        np.where(stored, STORED, INFERRED).astype(np.uint8),
        np.where(stored, 1, 0.5).astype(np.float32),
        ["" if parent == NO_PARENT else "follows this post" for parent in parents.tolist()],
    )
