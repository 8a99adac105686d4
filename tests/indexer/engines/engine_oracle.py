"""A random forum in plain Python, what every engine must answer about it, and the same forum as batches.

Weights are drawn from a few values, so that ties are everywhere, and words from a few dozen, so that
phrases match.
"""

import random
import secrets
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from threadseek.forum.arrays.files import replacing
from threadseek.forum.arrays.jit import offsets
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.build.survey import Survey
from threadseek.indexer.engine import (
    TIE_MASK,
    IndexedBatch,
    Manifest,
    Matches,
    WeightedTerms,
    statistics_file,
)
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.schema.documents import PostDocument, ThreadDocument, encode_documents
from threadseek.indexer.schema.pack import pack, to_array
from threadseek.indexer.schema.postings import Postings, priors
from threadseek.indexer.schema.records import POST, THREAD, UNDATED, Records, name_hash
from threadseek.indexer.schema.search_model import SearchModel

SPELLINGS = ["valve", "c++", "don't", "ünïcode", "prior", "z"]
WORDS = [stable_hash(f"word {number}") for number in range(22)] + [2**63 - 2, -(2**63)]
WORDS[:12:2] = tokenizer("english").terms(" ".join(SPELLINGS))
PAIRS = [stable_hash(f"pair {number}") for number in range(4)]
FORUMS = ["", "Help", "Ünïcode 印刷", 'Say "hi"\n']
SITES = [0, name_hash("north"), name_hash("south")]
AUTHORS = [0, *(name_hash(name) for name in ("ann", "bo", "cy", "di"))]


@dataclass
class Post:
    id: str
    authors: tuple
    day: int
    own: list  # for each position, the set of its terms; an empty set parts two runs of words
    quoted: list
    weights: dict


@dataclass
class Thread:
    id: str
    title: list
    link_words: list
    posts: list
    facts: dict  # fields of its record
    forum: str
    weights: dict
    document: bytes

    @property
    def key(self):
        return stable_hash(self.id)

    @property
    def held(self):
        return terms_in(self.title, *(post.own for post in self.posts))


def terms_in(*texts):
    return {term for text in texts for terms in text for term in terms}


def random_text(rng, longest):
    text = []
    for _ in range(rng.randint(0, longest)):
        word = WORDS[min(rng.randrange(len(WORDS)), rng.randrange(len(WORDS) + 8))]
        text.append(set() if rng.random() < 0.05 else {word, *rng.sample(PAIRS, rng.random() < 0.15)})
    return text


def as_document(thread_id, posts, title):
    blanks = {str: "", float: 0.0, bool: False, list[str]: []}

    def filled(kind, **given):
        required = {field.name: blanks.get(field.type) for field in structs.fields(kind) if field.required}
        return kind(**required | given)

    shown = [filled(PostDocument, post_id=post.id) for post in posts]
    return encode_documents([filled(ThreadDocument, thread_id=thread_id, title=title, posts=shown)])[0]


def random_thread(rng, thread_id):
    posts = []
    for number in range(rng.choice([1, 1, 2, 3, 6])):
        own, quoted = random_text(rng, 14), random_text(rng, 3)
        weights = {term: rng.choice([1, 7, 255]) for term in sorted(terms_in(own, quoted))}
        day = rng.choice([UNDATED, -3, 0, *range(19_000, 19_006)])
        posts.append(
            Post(f"{thread_id}/é{number}", tuple(rng.choices(AUTHORS, k=2)), day, own, quoted, weights)
        )
    forum = rng.choice(FORUMS)
    started, year = rng.choice(
        [(UNDATED, 0), (-5, 1969), (-(2**33), 1697), (1_600_000_000, 2020), (2**33, 2242)]
    )
    facts = {"forum": name_hash(forum), "site": rng.choice(SITES), "started": started, "year": year}
    facts |= {"state": rng.randrange(5), "links_in": rng.choice([0, 0, 9]), "participants": rng.randint(1, 2)}
    thread = Thread(
        thread_id,
        random_text(rng, 5),
        random_text(rng, 3),
        posts,
        facts,
        forum,
        {},
        as_document(thread_id, posts, rng.randbytes(rng.randint(1, 40)).hex()),
    )
    for term in sorted(terms_in(thread.link_words, *(post.quoted for post in posts)) | thread.held):
        thread.weights[term] = rng.choice([2, 8, 254]) + (term in thread.held)
    return thread


def random_forum(seed, size):
    rng = random.Random(seed)
    return [random_thread(rng, f"t{number}") for number in range(size)]


def random_query(rng):
    terms = rng.sample([*WORDS, *PAIRS, stable_hash("unknown")], rng.randint(1, 4))
    weights = [rng.choice([1, 1, 3, 60]) for _ in terms]
    return WeightedTerms(np.array(terms, np.int64), np.array(weights, np.int64), rng.choice([0, 1, 5]))


def random_conditions(rng, threads):
    def some(values):
        return tuple(rng.sample(values, rng.randint(1, 2)))

    def phrase():
        """Mostly words that stand together somewhere, also across the end of a title or of a post."""
        thread = rng.choice(threads)
        text = thread.title + [terms for post in thread.posts for terms in post.own + post.quoted]
        start = rng.randint(0, len(text))
        taken = [rng.choice(sorted(terms)) for terms in text[start : start + rng.randint(1, 4)] if terms]
        return tuple(taken) or (WORDS[0], WORDS[0])

    def forms():
        return (*((term,) for term in rng.sample(WORDS + PAIRS, rng.randint(0, 2))), phrase())

    choices = {
        "threads": tuple(thread.key for thread in rng.sample(threads, len(threads) // 2 + 1)),
        "forums": some([name_hash(forum) for forum in FORUMS[1:]]),
        "sites": some(SITES[1:]),
        "years": some([1969, 2020, 2242]),
        "states": some(range(5)),
        "in_title": (phrase()[:2],),
        "not_in_title": (phrase(),),
        "required": tuple(phrase() for _ in range(rng.choice([1, 1, 2]))),
        "excluded": (phrase(), phrase()),
        "forms_in_post": tuple(forms() for _ in range(rng.randint(1, 2))),
        "forms_in_title": (forms(),),
        "wording": tuple(forms() for _ in range(rng.randint(1, 3))),
        "post_years": some([1969, 1970, 2021, 2022]),
        "authors": some(AUTHORS[1:]),
        "first_day": rng.choice([-3, 0, 19_002]),
        "last_day": rng.choice([0, 19_003]),
    }
    names = rng.sample([*choices, "required", "wording"], rng.randint(0, 3))
    spared = tuple(thread.key for thread in rng.sample(threads, min(len(threads), rng.choice([0, 5]))))
    return Conditions(**{name: choices[name] for name in names}, spared=spared * ("wording" in names))


def has(text, phrase):
    starts = range(len(text) - len(phrase) + 1)
    return any(all(term in text[start + at] for at, term in enumerate(phrase)) for start in starts)


def passes(thread, asked):
    facts = thread.facts
    wanted = [(asked.threads, thread.key), (asked.forums, facts["forum"]), (asked.sites, facts["site"])]
    wanted += [(asked.years, facts["year"]), (asked.states, facts["state"])]
    texts = [thread.title, *(post.own for post in thread.posts)]
    worded = all(any(has(text, form) for text in texts for form in forms) for forms in asked.wording)
    return (
        all(value in values for values, value in wanted if values)
        and all(has(thread.title, phrase) for phrase in asked.in_title)
        and (worded or thread.key in asked.spared)
        and all(any(has(thread.title, form) for form in forms) for forms in asked.forms_in_title)
        and not any(has(thread.title, phrase) for phrase in asked.not_in_title)
        and any(post_passes(post, [] if at else thread.title, asked) for at, post in enumerate(thread.posts))
    )


def post_passes(post, title, asked):
    text = [*title, set(), *post.own]
    return (
        all(has(text, phrase) for phrase in asked.required)
        and not any(has(text, phrase) for phrase in asked.excluded)
        and all(any(has(text, form) for form in forms) for forms in asked.forms_in_post)
        and (
            not asked.post_years
            or (post.day != UNDATED and time.gmtime(post.day * 86_400)[0] in asked.post_years)
        )
        and (not asked.authors or any(author in asked.authors for author in post.authors))
        and (asked.first_day is None or UNDATED != post.day >= asked.first_day)
        and (asked.last_day is None or UNDATED != post.day <= asked.last_day)
    )


def tie(item):
    return stable_hash(item.id) & TIE_MASK


def ranked(items, query, limit, prior=lambda _: 0):
    scored = []
    for item in items:
        pairs = zip(query.terms.tolist(), query.weights.tolist(), strict=True)
        if score := sum(weight * item.weights.get(term, 0) for term, weight in pairs):
            scored.append((score + query.prior_weight * prior(item), tie(item), item.id))
    return [(name, score) for score, _, name in sorted(scored, reverse=True)[:limit]]


def top_threads(threads, query, conditions, limit):
    def prior(thread):
        return int(priors({name: np.array(value) for name, value in thread.facts.items()}))

    return ranked([thread for thread in threads if passes(thread, conditions)], query, limit, prior)


def top_posts(threads, query, limit):
    return ranked([post for thread in threads for post in thread.posts], query, limit)


def matching(threads, held, conditions):
    return [thread for thread in threads if set(held) <= thread.held and passes(thread, conditions)]


def count(threads):
    forums = Counter(thread.forum for thread in threads if thread.forum)
    years = Counter(thread.facts["year"] for thread in threads if thread.facts["year"])
    return Matches(len(threads), forums, years, Counter(thread.facts["state"] for thread in threads))


def by_date(threads, newest, limit):
    def order(thread):
        started = thread.facts["started"]
        return started == UNDATED, -started if newest else started, -tie(thread)

    return [thread.id for thread in sorted(threads, key=order)[:limit]]


def as_records(threads):
    rows, post_rows, terms, term_ends, positions, ids = [], [], [], [], [], b""
    for thread in threads:
        row = thread.facts | {"key": thread.key, "posts": len(thread.posts), "first_post": len(post_rows)}
        row |= {"first_term": len(terms), "first_position": len(positions), "first_id": len(ids)}
        ids += thread.id.encode()
        row["id_end"] = len(ids) - row["first_id"]
        text = [set(), *thread.title, set()]
        row["link_words_start"] = len(text)
        text += [set(), *thread.link_words, set()]
        for post in thread.posts:
            ids += post.id.encode()
            fields = {
                "key": stable_hash(post.id),
                "author_name": post.authors[0],
                "author_id": post.authors[1],
            }
            fields |= {"day": post.day, "id_end": len(ids) - row["first_id"], "start": len(text)}
            text += [set(), *post.own, set()]
            post_rows.append(fields | {"quoted_start": len(text)})
            text += [set(), *post.quoted, set()]
        for term in sorted(terms_in(text)):
            positions += [position for position, here in enumerate(text) if term in here]
            terms.append(term)
            term_ends.append(len(positions) - row["first_position"])
        rows.append(row | {"terms": len(terms) - row["first_term"]})
    tables = (
        np.array([tuple(row.get(name, 0) for name in kind.names) for row in table], kind)
        for table, kind in ((rows, THREAD), (post_rows, POST))
    )
    arrays = np.array(terms, np.int64), np.array(term_ends, np.int32), np.array(positions, np.int32)
    return Records(*tables, *arrays, np.array(list(ids), np.uint8))


def as_postings(items):
    columns = defaultdict(dict)
    for document, item in enumerate(items):
        for term, weight in item.weights.items():
            columns[term][document] = weight
    terms = sorted(columns)
    return Postings(
        np.array(terms, np.int64),
        offsets([len(columns[term]) for term in terms]),
        np.array([document for term in terms for document in columns[term]], np.int32),
        np.array([weight for term in terms for weight in columns[term].values()], np.uint8),
    )


def as_batches(threads, size=40):
    for first in range(0, len(threads), size):
        some = threads[first : first + size]
        posts = as_postings([post for thread in some for post in thread.posts])
        documents, forums = [thread.document for thread in some], [thread.forum for thread in some]
        yield IndexedBatch(as_records(some), posts, as_postings(some), documents, forums)


def manifest_of(threads, generation, revision=1, archive_id="a1"):
    return Manifest(
        archive_id=archive_id,
        revision=revision,
        generation=generation,
        built_at_revision=1,
        threads=len(threads),
        posts=sum(len(thread.posts) for thread in threads),
        language="english",
        fingerprint="",
        model=SearchModel(),
    )


def rebuild(engine, threads, batches=None, archive_id="a1"):
    manifest = manifest_of(threads, secrets.token_hex(6), archive_id=archive_id)
    with replacing(statistics_file(engine, manifest.generation)) as file:
        own = {"spellings": to_array(SPELLINGS), "marker": np.arange(manifest.threads)}
        file.write(pack({**Survey().arrays(), **own}))
    engine.rebuild(manifest, as_batches(threads) if batches is None else batches)


def update(engine, before, after, through=iter):
    """Bring the engine from one list of threads to another. `through` may interfere with the batches."""
    current = engine.open().manifest
    old, new = ({thread.key: thread for thread in threads} for threads in (before, after))
    replaced = [key for key in old | new if old.get(key) is not new.get(key)]
    batches = as_batches([new[key] for key in replaced if key in new], size=5)
    manifest = manifest_of(after, current.generation, current.revision + 1)
    engine.update(manifest, np.array(replaced, np.int64), through(batches))


def changed(threads, seed):
    """Some threads removed, some rewritten and some new."""
    rng = random.Random(seed)
    kept = [thread for thread in threads if rng.random() > 0.1]
    edited = [random_thread(rng, thread.id) if rng.random() < 0.2 else thread for thread in kept]
    return edited + [random_thread(rng, f"new{seed}-{number}") for number in range(8)]


def scored(candidates):
    return list(zip(candidates.ids(), candidates.scores.tolist(), strict=True))


def assert_agrees(index, threads, trials=8, seed=0):
    """The index answers every kind of question as the oracle does for these threads."""
    rng = random.Random(seed)
    assert sorted(index.everything().ids()) == sorted(thread.id for thread in threads)
    assert index.documents([thread.key for thread in threads]) == [thread.document for thread in threads]
    for _ in range(trials):
        query, conditions, limit = (
            random_query(rng),
            random_conditions(rng, threads),
            rng.choice([1, 10, 1000]),
        )
        held, newest = rng.sample(WORDS + PAIRS, rng.randint(0, 2)), rng.random() < 0.5
        found = scored(index.top_threads(query, conditions, limit))
        assert found == top_threads(threads, query, conditions, limit), conditions
        assert scored(index.top_posts(query, limit)) == top_posts(threads, query, limit)
        expected = matching(threads, held, conditions)
        assert index.count(np.array(held, np.int64), conditions) == count(expected), conditions
        found = index.by_date(np.array(held, np.int64), conditions, newest, limit).ids()
        assert found == by_date(expected, newest, limit)
