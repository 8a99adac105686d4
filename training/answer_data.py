"""The labelled forums that the shipped answer model is trained and measured on."""

import csv
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from threadseek.evaluation.trec import read_qrels
from threadseek.forum.arrays.jit import Float32s
from threadseek.forum.batch import Batch, analyse, batches
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.post import Post
from threadseek.forum.structure import Turns
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.thread import NO_POST, Thread, group_threads
from threadseek.learning.model_file import Seen
from threadseek.qa.features.acts import ACT_NAMES
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.features.phrases import Phrasebook
from threadseek.qa.model import AnswerModel
from threadseek.qa.train.cues import fit_unlabelled_cues
from threadseek.qa.train.fitting import fit_model
from threadseek.qa.train.labelled import SOLUTION, UNLABELLED, LabelledThreads
from threadseek.qa.train.vocabulary import collect_phrases
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import reconstruct

SUPPORT_FORUMS = ("urho3d", "scn", "redash", "payload-discussions")
STACK_EXCHANGE = ("se-ai", "se-quantumcomputing")
SEMEVAL_TRAINING = ("2015-dev", "2015-test", "train2016-part2")
SEMEVAL_TEST = "dev2016"
SEMEVAL_GOOD = 2

# Both are model-labelled, with a letter for each post in thread order and a dot for no label. The letters
# follow qa.features.acts.ACT_NAMES. STATES_FILE tells more: a capital would rightly be shown as the answer,
# X says that it is fixed, b answers a later question, w seconds a fix, and r says that advice failed.
ACTS_FILE, STATES_FILE = (Path(__file__).with_name(f"answer_{name}.tsv") for name in ("acts", "states"))
ACT_LETTERS = "QDakmoctfs"
FINER_LETTERS = str.maketrans("AXbwrS", "aaaofs")
RIGHT_LETTERS, SETTLING_LETTERS = "AXS", "csSXw"
SOLUTION_LETTER = re.compile("[SX]|A(?=[^ASX]*[cw])")  # a fix, or the last answer before a confirmation
# Slicer threads that are reported on, besides those of states.txt, and so teach nothing.
KNOWN_CASES = "2151 2644 5627 5843 12090 13291 13536 24187 27894 30933 32940 37236 39471"
EXAMPLES_FILE = Path(__file__).with_name("answer_examples.toml")

# How many posts of which unlabelled forums teach the phrases. Each group is one community.
PHRASE_SOURCES: tuple[dict[str, int], ...] = (
    {"slicer": 100_000},
    {"r-help": 30_000, "r-sig-mac": 8_000},
    {"20news": 4_000},
    {"ubuntu-irc": 30_000},
    dict.fromkeys(SEMEVAL_TRAINING, 10_000),
    dict.fromkeys(STACK_EXCHANGE, 10_000),
)
JAPANESE = "sakura-bbs-ja"
CUE_SOURCES = ("slicer", "r-help", "r-sig-mac", JAPANESE)
LONGEST_SAMPLED_THREAD = 40


class Labels(NamedTuple):
    letters: str
    state: str | None = None
    sample: str = "random"  # a "targeted" one was picked for a rare act or state


@dataclass(slots=True)
class TrainingSet:
    book: Phrasebook
    unlabelled_cues: Float32s
    lessons: dict[str, LabelledThreads]

    @classmethod
    def read(cls, data: Path) -> "TrainingSet":
        sizes = {forum: posts for group in PHRASE_SOURCES for forum, posts in group.items()} | {
            JAPANESE: 30_000
        }
        labelled = dict.fromkeys([*SUPPORT_FORUMS, *STACK_EXCHANGE, *SEMEVAL_TRAINING, *act_labels()])
        samples, lessons = {}, {"made-up": made_up_lessons()}
        for forum in labelled | sizes:
            threads = read_forum(data, forum)
            if forum == "slicer":
                reserved = {*reported_states(data), *KNOWN_CASES.split()}
                threads = [thread for thread in threads if thread.thread_id not in reserved]
            if forum in sizes:
                samples[forum] = sample(threads, sizes[forum])
            if forum in labelled:
                lessons[forum] = read_lessons(data, forum, threads)
        communities = [[batch for forum in group for batch in samples[forum]] for group in PHRASE_SOURCES]
        book = collect_phrases(communities, samples[JAPANESE])
        cues = fit_unlabelled_cues(book, [samples[forum] for forum in CUE_SOURCES])
        return cls(book, cues, lessons)

    @property
    def seen(self) -> Seen:
        return Seen.of(thread for lesson in self.lessons.values() for thread in lesson.batch.threads)

    def fit(self, without: Collection[str] = ()) -> AnswerModel:
        lessons = [lesson for forum, lesson in self.lessons.items() if forum not in without]
        return fit_model(lessons, self.book, self.unlabelled_cues)


def posts_file(data: Path, forum: str) -> Path:
    found = [*data.glob(f"*/{forum}/posts.jsonl.zst"), data / "forums" / f"{forum}.jsonl.zst"]
    return next(file for file in found if file.parent.parent.name != "replies")


def read_forum(data: Path, forum: str) -> list[Thread]:
    """SemEval's training sets lose the threads that recur in the set on which we report."""
    threads = group_threads(read_posts(posts_file(data, forum)))
    if forum in SEMEVAL_TRAINING:
        reserved = {key for thread in read_forum(data, SEMEVAL_TEST) for key in _identities(thread)}
        threads = [thread for thread in threads if reserved.isdisjoint(_identities(thread))]
    return threads


def sample(threads: Sequence[Thread], posts: int) -> list[Batch]:
    short = [thread for thread in threads if len(thread.posts) < LONGEST_SAMPLED_THREAD]
    short.sort(key=lambda thread: stable_hash(thread.thread_id))
    sizes = np.cumsum([len(thread.posts) for thread in short])
    return list(batches(short[: sizes.searchsorted(posts) + 1]))


@cache
def act_labels() -> dict[str, dict[str, Labels]]:
    """Each forum's labelled threads."""
    labels: dict[str, dict[str, Labels]] = {}
    for path in (ACTS_FILE, STATES_FILE):
        with path.open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                found = Labels(row["acts"], row.get("state"), row["sample"])
                labels.setdefault(row["forum"], {})[row["thread_id"]] = found
    return labels


def reported_states(data: Path) -> dict[str, tuple[str, list[str]]]:
    """The Slicer threads that are reported on: each one's state and right answers."""
    lines = map(str.split, (data / "search" / "slicer" / "states.txt").read_text().splitlines())
    return {thread_id: (state, answers) for thread_id, state, *answers in lines}


def read_lessons(data: Path, forum: str, threads: Sequence[Thread]) -> LabelledThreads:
    qrels_file = posts_file(data, forum).with_name("answers.qrels")
    qrels = read_qrels(qrels_file) if qrels_file.is_file() else {}
    letters = act_labels().get(forum, {})
    labelled = [thread for thread in threads if thread.thread_id in qrels or thread.thread_id in letters]
    lessons = _lessons(labelled, letters, AuthorRecords.of_threads(threads))
    posts = lessons.batch.posts
    grades = np.array([qrels.get(post.thread_id, {}).get(post.post_id, UNLABELLED) for post in posts])
    if forum in (*SEMEVAL_TRAINING, SEMEVAL_TEST):
        return replace(lessons, good=np.where(grades == UNLABELLED, UNLABELLED, grades >= SEMEVAL_GOOD))
    # Stack Exchange's comments are not listed, and are not the solution either.
    rivals = Turns.of(lessons.batch).is_reply & np.array([post.thread_id in qrels for post in posts])
    return replace(lessons, accepted=np.where(rivals, np.maximum(grades, 0), UNLABELLED))


def made_up_lessons() -> LabelledThreads:
    """Deal the made-up posts into threads: a question, another member's reply, and often the asker's."""
    examples: dict[str, list[str]] = tomllib.loads(EXAMPLES_FILE.read_text("utf-8"))
    pool = {
        letter: [(letter, text) for text in examples[name]]
        for letter, name in zip(ACT_LETTERS, ACT_NAMES, strict=True)
    }
    random = Random(0)
    unhelpful = pool["k"] + pool["m"] + pool["o"]
    dealt = [[root] for root in pool["Q"] + pool["D"]]
    questions = ((".", text) for _, text in cycle(pool["Q"]))
    dealt += [[next(questions), reply] for reply in pool["a"] + unhelpful + pool["s"]]
    reactions = pool["c"] + pool["t"] + pool["f"] + [("w", text) for _, text in pool["c"]]
    dealt += [[next(questions), ("A", random.choice(pool["a"])[1]), reaction] for reaction in reactions]
    dealt += [[next(questions), random.choice(pool["a"]), ("r", text)] for text in examples["rejects"]]
    dealt += [[next(questions), ("X", text)] for text in examples["fixes"]]
    for text in examples["narrows"]:
        dealt.append([next(questions), random.choice(pool["k"]), ("f", text)])
    for text in examples["solves"] + examples["recovers"]:
        failed = [random.choice(pool["a"]), ("r", random.choice(examples["rejects"]))]
        dealt.append([next(questions), *failed, *random.sample(pool["k"], random.randrange(2)), ("S", text)])
    for text in examples["promises"]:
        dealt.append([next(questions), ("o", text), ("f", random.choice(examples["reminds"]))])
    for (_, text), further in zip(pool["c"], cycle(examples["asks_further"])):
        advice, more = random.sample(examples["answers"], 2)
        dealt.append([next(questions), ("A", advice), ("c", f"{text} {further}"), ("a", more)])
    threads, letters = [], {}
    for number, members in enumerate(dealt):
        title, question = members[0][1].split("|")
        posts = [Post(str(number), "0", question, title=title, author_id="asker")]
        for place, (letter, text) in enumerate(members[1:], 1):
            posts.append(
                Post(str(number), str(place), text, author_id="asker" if letter in "ctfrsS" else str(place))
            )
        threads.append(Thread.from_posts(posts))
        acts = "".join(letter for letter, _ in members)
        state = "solved" if set(acts) & set(SETTLING_LETTERS) else "answered" if "A" in acts else "open"
        letters[str(number)] = Labels(acts, state if len(acts) > 2 or "X" in acts else None)
    return _lessons(threads, letters, AuthorRecords.merge([]))


def _lessons(
    threads: Sequence[Thread], labels: Mapping[str, Labels], authors: AuthorRecords
) -> LabelledThreads:
    batch = analyse(threads)
    flat = replace(batch, stored_parents=np.full_like(batch.stored_parents, NO_POST))
    trees, flat_trees = (reconstruct(version, load_reply_model()) for version in (batch, flat))
    unlabelled = np.full(len(batch.posts), UNLABELLED)
    rows = (row for thread in threads for row in _targets(labels.get(thread.thread_id, Labels("")), thread))
    return LabelledThreads(batch, trees, flat_trees, authors, unlabelled, unlabelled, *np.array(list(rows)).T)


def _targets(labels: Labels, thread: Thread) -> Iterator[tuple[int, int, int, int]]:
    """For each post: whether it is a right answer, its act, and whether it settles or rejects."""
    solution = SOLUTION_LETTER.search(labels.letters) if labels.state == "solved" else None
    for place, letter in enumerate(labels.letters.ljust(len(thread.posts), ".")):
        right = SOLUTION if solution and solution.start() == place else letter in RIGHT_LETTERS
        told = labels.state not in (None, "discussion") and letter not in ".Q"
        settles = letter in SETTLING_LETTERS and labels.state in (None, "solved")
        yield (
            right if told else UNLABELLED,
            ACT_LETTERS.find(letter.translate(FINER_LETTERS)),
            settles if told or letter in "ctfswkm" else UNLABELLED,
            letter == "r" if told and letter in "ctfrsS" else UNLABELLED,
        )


def _identities(thread: Thread) -> set[str]:
    root = thread.posts[0]
    wording = "".join(filter(str.isalpha, (thread.title + root.body).lower()))[:80]
    return {thread.thread_id, (root.extra or {}).get("same_as", thread.thread_id), wording}
