import numpy as np

from threadseek.forum.arrays.key_table import first_places


def test_first_places_agree_with_numpy():
    random = np.random.default_rng(0)
    for size in range(60):
        keys = random.choice([0, 1, -1, 256, 1 << 62, *random.integers(-(1 << 62), 1 << 62, 20)], size)
        assert first_places(keys).tolist() == sorted(np.unique(keys, return_index=True)[1])
