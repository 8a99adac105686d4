"""What a hit's score is made of. The shares add up to the score."""

from dataclasses import replace

from threadseek.indexer.smoothing import UNITS_A_NAT
from threadseek.search.query.terms import Words
from threadseek.search.rank.baselines import BASELINES
from threadseek.search.rank.evidence import CandidateFeatures
from threadseek.search.snapshot import Snapshot


def explanation(
    snapshot: Snapshot,
    ranker: str,
    words: Words,
    evidence: CandidateFeatures,
    place: int,
    number: int,
    posts: bool,
    score: float,
) -> dict[str, float]:
    """By feature for a learned ranker, by word for the others. `number` is the post's, within its thread."""
    if ranker in BASELINES:
        thread, shares = evidence.threads.take(slice(place, place + 1)), {}
        for term, (start, end) in words.spans.items():
            sequence = [each for each in words.sequence if each == term]
            alone = replace(words, weights={term: words.weights.get(term, 0)}, sequence=sequence)
            share = snapshot.baselines.post_scores(thread, ranker, alone)[number] / UNITS_A_NAT
            shares[words.text[start:end]] = float(share)
        rest = "joined words and rounding"
    else:
        learned = snapshot.rankers[ranker]
        shares = learned.thread_weights.shares(evidence.of_threads, place, evidence.longness)
        if posts:
            at = evidence.post_starts[place] + number
            shares |= learned.post_weights.shares(evidence.of_posts, at, evidence.longness)
        rest = "lower among the candidates"
    shares[rest] = score - sum(shares.values())
    ordered = sorted(shares.items(), key=lambda entry: -abs(entry[1]))
    return {name: round(share, 4) for name, share in ordered if abs(share) >= 5e-5}
