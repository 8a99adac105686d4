"""A generated forum in which the kind of a question decides the phrasing of its answer."""

import random

from threadseek.forum.post import Post

MOVES = [
    ("tell me why", "it is because"),
    ("where is it", "look under there"),
    ("many thanks", "you are welcome"),
    ("shall we try", "good idea"),
]
SUBJECTS = [
    ("pump", "valve"),
    ("battery", "charger"),
    ("rain", "sensor"),
    ("timer", "schedule"),
    ("hose", "leak"),
]
NAMES = [
    first + last
    for first in ("Bar", "Dor", "Fen", "Gil", "Hal", "Jor")
    for last in ("ak", "im", "ok", "un", "ux")
]


def posts(threads=300):
    """In each thread two members ask, and two others answer one each, greeting the asker by name."""
    chance = random.Random(0)
    for thread in map(str, range(threads)):
        names, moves = chance.sample(NAMES, 4), chance.sample(MOVES, 2)
        subject = " ".join(chance.choice(SUBJECTS))
        answered = chance.sample([0, 1], 2)
        bodies = [f"{subject}, {asking}?" for asking, _ in moves]
        bodies += [f"Hi {names[asker]}, {moves[asker][1]}, says Professor Zweistein." for asker in answered]
        parents = [None, None, *(f"{thread}-{asker}" for asker in answered)]
        for place, (name, body, parent) in enumerate(zip(names, bodies, parents, strict=True)):
            yield Post(thread, f"{thread}-{place}", f"{body}\n{name}", author_name=name, parent_id=parent)
