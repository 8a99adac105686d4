"""The speed of the paper's model against the dense-table version that the tests compare it with."""

import time
from collections.abc import Sequence

from tests.recon.threadcrf.reference import dense_threads
from threadseek.forum.batch import batches
from threadseek.forum.thread import Thread
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import choose_parents
from threadseek.recon.train.ablations import without_parents


def measure(threads: Sequence[Thread]) -> tuple[float, float]:
    """Posts a second of CPU time, ours and the reference's, with parent_id hidden.

    Both start from the same analysed text, and give the best tree and its marginals. The reference reads
    a few thousand posts a second, so pass a sample.
    """
    model = load_reply_model()
    hidden = [without_parents(thread)[0] for thread in threads]
    analysed = [(batch, ReplyEvidence.of(batch, model.lexicon)) for batch in batches(hidden)]
    batch, evidence = analysed[0]
    choose_parents(batch, evidence, model, "paper", evidence.cited)  # loads the compiled code
    started = time.process_time()
    for batch, evidence in analysed:
        choose_parents(batch, evidence, model, "paper", evidence.cited)
    halfway = time.process_time()
    for batch, evidence in analysed:
        for thread in dense_threads(batch, evidence):
            thread.reconstruct(model.linear.crf)
    posts = sum(len(thread.posts) for thread in hidden)
    return posts / (halfway - started), posts / (time.process_time() - halfway)
