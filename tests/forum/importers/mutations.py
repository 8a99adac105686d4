"""Seeded damage, for fuzzing parsers."""

import random


def mutations(original, pieces, count, seed=0):
    """Copies of `original` with stretches cut, repeated or replaced by `pieces`."""
    rng = random.Random(seed)
    for _ in range(count):
        damaged = original
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(damaged) + 1)
            end = start + rng.choice([0, 0, 1, 3, 40])
            middle = rng.choice(
                [original[:0], damaged[start:end] * 2, rng.choice(pieces), rng.choice(pieces)]
            )
            damaged = damaged[:start] + middle + damaged[end:]
        yield damaged
