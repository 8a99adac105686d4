"""What answer ranking says about a batch."""

from dataclasses import dataclass

from threadseek.forum.arrays.jit import Bytes, Float32s, Int32s

DISCUSSION, UNANSWERED, ANSWERED, PROBABLY_SOLVED, SOLVED = range(5)
STATE_NAMES = ("discussion", "unanswered", "answered", "probably solved", "solved")


@dataclass(slots=True)
class Verdicts:
    ranks: Int32s  # [posts] 1 for a thread's likeliest answer, accepted posts first; 0 for a root
    scores: Float32s  # [posts] the method's, which rank the posts that are not accepted
    probabilities: Float32s  # [posts] that the post answers its thread's question; 0 for a root
    reasons: list[str]  # [posts] in plain words, at least for each thread's top answers; else empty
    confirmations: Int32s  # [posts] the post that confirms this one, or NO_POST
    questions: Int32s  # [posts] the asking post that it is about: the root or a later one, which is its own
    exchange_probabilities: Float32s  # [posts] that the post answers that question; 0 for a question
    answers: Int32s  # [posts] for a question, the answer good enough to show; else NO_POST
    states: Bytes  # [threads] DISCUSSION if the thread asks nothing; SOLVED only by the source's mark
    shown: Int32s  # [threads] the answer good enough to show, or NO_POST
