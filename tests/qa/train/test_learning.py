from dataclasses import replace

import msgspec
import numpy as np

from tests.qa.forums import judge, marked_forum, thread
from threadseek.forum.batch import analyse
from threadseek.forum.text.prose import ASK, END, HEAD, LINK, LISTING, NUMBER, START, STOP, TAIL, Prose
from threadseek.forum.text.tokens import tokenizer
from threadseek.forum.thread import Thread
from threadseek.learning.model_file import Seen
from threadseek.qa.features.acts import UNLABELLED_CUES
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.model import ANSWERS, load_answer_model
from threadseek.qa.train.adapting import adapt
from threadseek.qa.train.cues import fit_unlabelled_cues
from threadseek.qa.train.fitting import fit_model
from threadseek.qa.train.labelled import UNLABELLED, LabelledThreads
from threadseek.qa.train.vocabulary import collect_phrases
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import reconstruct
from training.answer_data import made_up_lessons


def term(word):
    return tokenizer().terms(word)[0]


def prepared(threads):
    batch = analyse(threads)
    return batch, reconstruct(batch, load_reply_model()), AuthorRecords.count(batch)


def precision_at_1(model, threads):
    posts = [post for member in threads for post in member.posts]
    unmarked = [
        Thread.from_posts([msgspec.structs.replace(post, accepted=False) for post in member.posts])
        for member in threads
    ]
    ranks = judge(*unmarked, model=model).ranks
    return np.mean([rank == 1 for rank, post in zip(ranks, posts, strict=True) if post.accepted])


def test_prose_keeps_own_words_and_marks():
    body = "> How do I get it back?\nSee https://a.example/x?y=1 or ?lm.\n```\nsecret()\n```\nPort 80?"
    prose = Prose.of_posts(analyse([thread(f"bob: {body}", "cy: " + "ink " * 500 + "jam")]))
    see, otherwise, lm, port = map(term, ("see", "or", "lm", "port"))
    own = prose.terms[prose.text_terms[1] : prose.text_terms[2]].tolist()
    assert own == [START, see, LINK, otherwise, lm, STOP, LISTING, port, NUMBER, ASK, END]
    assert np.diff(prose.text_terms)[2] == HEAD + TAIL
    assert prose.terms[-2] == term("jam")


def test_phrases_need_many_authors_and_two_communities_and_name_nobody():
    def community(subject):
        replies = [f"{subject}{number}: well thanks Quentin, the {subject} works" for number in range(20)]
        return [analyse([thread(*replies, "Quentin: whoopee " * 50)])]

    keys = collect_phrases([community("kettle"), community("violin")]).keys
    assert [term(word) in keys for word in ("thanks", "works", "kettle", "quentin", "whoopee")] == [
        True,
        True,
        False,
        False,
        False,
    ]


def test_cues_are_learned_from_how_threads_end():
    ended = [thread("bob: do this", f"a{n}: well hooray", key=f"e{n}", asker=f"a{n}") for n in range(40)]
    going_on = [
        thread("bob: do this", f"a{n}: well alas", "bob: then that", f"a{n}: ok", key=f"g{n}", asker=f"a{n}")
        for n in range(40)
    ]
    forum = [analyse(ended + going_on)]
    book = collect_phrases([], forum)
    closing = dict(
        zip(
            book.keys.tolist(),
            fit_unlabelled_cues(book, [forum])[:, UNLABELLED_CUES.index("closing")],
            strict=True,
        )
    )
    assert closing[term("hooray")] > 0 > closing[term("alas")]


def test_training_from_scratch_finds_what_marks_an_answer():
    forum = marked_forum(200)
    batch, trees, authors = prepared(forum[:160])
    marks = np.array([UNLABELLED if post.title else post.accepted for post in batch.posts], np.int64)
    unlabelled = np.full(len(marks), UNLABELLED)
    made_up = made_up_lessons()
    book = collect_phrases([], [batch, made_up.batch], min_authors=2)
    lessons = [LabelledThreads(batch, trees, trees, authors, marks, *[unlabelled] * 5), made_up]
    model = fit_model(lessons, book, fit_unlabelled_cues(book, [[batch]]), rounds=40)
    assert model.feature_names == load_answer_model().feature_names, "retrain the shipped model"
    assert precision_at_1(model, forum[160:]) > 0.9


def test_adapting_learns_a_forums_own_phrases(tmp_path):
    forum, shipped = marked_forum(160), load_answer_model()
    attempt = adapt(*prepared(forum[:120]), shipped)
    assert attempt.better
    ANSWERS.save_own(tmp_path, attempt.adaptation.to_arrays(), Seen())
    assert (
        precision_at_1(shipped, forum[120:])
        < 0.5
        < 0.7
        < precision_at_1(load_answer_model(tmp_path), forum[120:])
    )


def test_held_out_threads_expose_a_correction_that_only_memorises():
    forum, shipped = marked_forum(120, telltale=False), load_answer_model()
    attempt = adapt(*prepared(forum), shipped)
    assert attempt.after[0] < 0.36 < precision_at_1(replace(shipped, adaptation=attempt.adaptation), forum)


def test_adapting_needs_no_authors():
    forum = [
        Thread.from_posts([msgspec.structs.replace(post, author_name=None) for post in member.posts])
        for member in marked_forum(30)
    ]
    assert len(adapt(*prepared(forum), load_answer_model()).adaptation.book.keys) == 0


def test_a_model_of_another_version_is_set_aside(tmp_path, caplog):
    np.savez(ANSWERS.own(tmp_path), **{"own.cues": np.zeros(1), "features": np.array(["words"])})
    assert load_answer_model(tmp_path).adaptation is None
    assert "train answers" in caplog.text
