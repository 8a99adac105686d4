"""The reply trees of a batch."""

from dataclasses import dataclass

from threadseek.forum.arrays.jit import Bytes, Float32s, Int32s

STORED, CITED, INFERRED = range(3)
LINK_NAMES = ("stored", "cited", "inferred")


@dataclass(slots=True)
class Trees:
    parents: Int32s  # [posts] an earlier post of the same thread; NO_POST for a root
    links: Bytes  # [posts] STORED, CITED or INFERRED
    confidences: Float32s  # [posts] the probability that the parent is right
    reasons: list[str]  # [posts] such as "quotes this post"; empty for a root
