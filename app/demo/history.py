"""A made-up past for the demo's /owner page: three corrections, and ninety days of searches."""

import random
from collections import Counter
from datetime import timedelta

from threadseek.forum.archive import curating
from threadseek.forum.archive.corrections import Correction
from threadseek.forum.settings import Settings
from threadseek.search.usage.log import KEPT_DAYS, Event, SearchLog, today

CORRECTIONS = [
    Correction("answer", "121", "121-12"),
    curating.pin("forum rules", "101"),
    curating.synonyms(["frost", "winterise", "winterize"]),
]
# A query, the thread that is opened for it, and how often a voter says that it helped. The commonest first.
FOUND = [
    ("hub offline", "119", 0.9),
    ("valve dripping", "103", 0.85),
    ("e-4012", "108", 0.9),
    ("solenoid fault", "121", 0.95),
    ("rain skip", "113", 0.4),
    ("sensor batteries", "109", 0.8),
    ("502 login", "106", 0.9),
    ("export csv", "112", 0.9),
    ("mqtt", "115", 0.7),
    ("frost", "116", 0.8),
]
FAILED = [
    "vacation",
    "alexa voice control",
    "warranty refund",
    "control it by voice with alexa",
    "hosepipe ban",
    "refund under warranty",
    "does it work with alexa",
]
FAILING, CLICKING, VOTING = 0.12, 0.7, 0.3  # shares of all searches, of those that found, and of clicks


def write_history(settings: Settings) -> None:
    """The archive must hold the demo's posts."""
    for correction in CORRECTIONS:
        curating.correct(settings, correction)
    chance = random.Random(0)
    events: Counter[Event] = Counter()
    for ago in range(KEPT_DAYS):
        date = today() - timedelta(ago)
        day, weekend = str(date), date.weekday() >= 5
        for _ in range(chance.randint(14, 26) + 14 * weekend):
            if chance.random() < FAILING:
                events[Event(day, "nothing", *chance.choices(FAILED, _falling(len(FAILED))))] += 1
                continue
            ((query, thread_id, helpful),) = chance.choices(FOUND, _falling(len(FOUND)))
            events[Event(day, "found", query)] += 1
            if chance.random() < CLICKING:
                events[Event(day, "click", query, thread_id)] += 1
                if chance.random() < VOTING:
                    helped = chance.random() < helpful
                    events[Event(day, "helped" if helped else "unhelpful", query, thread_id)] += 1
    SearchLog(settings.data_folder).write(events)


def _falling(count: int) -> list[float]:
    return [1 / (rank + 2) for rank in range(count)]
