"""A seeded random sequence of imports, edits, removals and restarts, against a model in memory."""

import random

import pytest

from tests.search.forums import filler, imported, threads_of
from threadseek.forum.archive import removal
from threadseek.forum.archive.reader import Archive
from threadseek.forum.post import Post
from threadseek.forum.thread import STAND_IN_ID
from threadseek.pipeline import refresh_index
from threadseek.search.searcher import Searcher

WORDS = [f"marker{number}" for number in range(12)]
BACKGROUND = filler(80)  # so that most steps are updates rather than rebuilds


@pytest.fixture(autouse=True)
def as_in_a_large_forum(monkeypatch):
    monkeypatch.setattr("threadseek.pipeline.QUICK_REBUILD_POSTS", 0)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_archive_and_the_index_agree_with_the_model(engine_settings, seed):
    chance, settings = random.Random(seed), engine_settings
    model, forgotten = {post.post_id: post for post in BACKGROUND}, set()
    searcher = imported(settings, BACKGROUND)
    generations = set()

    def random_post():
        name, number = f"t{chance.randrange(6)}", chance.randrange(4)
        body = " ".join(chance.sample(WORDS, 2))
        return Post(
            name, f"{name}.{number}", body, author_name=f"a{number}", created_at=f"2024-01-0{number + 1}"
        )

    for _ in range(8 if settings.elasticsearch.url else 30):
        action = chance.choices(["add or edit", "whole site", "remove", "restart"], [8, 3, 1, 1])[0]
        mine = sorted(name for name in model if name.startswith("t"))
        if action == "add or edit":
            posts = {post.post_id: post for post in (random_post() for _ in range(3))}
            imported(settings, posts.values())
            model |= {name: post for name, post in posts.items() if name not in forgotten}
        elif action == "whole site" and mine:
            del model[chance.choice(mine)]
            imported(settings, model.values(), complete=True)
        elif action == "remove" and mine:
            forgotten.add(name := chance.choice(mine))
            del model[name]
            removal.remove(settings, posts=[name])
            refresh_index(settings)
        else:
            searcher = Searcher(settings)
        with Archive.open(settings.data_folder) as archive:
            assert {post.post_id: post for post in archive.posts()} == model
        assert searcher.overview().posts == len(model)
        generations.add(searcher.snapshot().index.manifest.generation)
        for word in chance.sample(WORDS, 4):
            expected = {post.thread_id for post in model.values() if word in post.body.split()}
            results = searcher.search(word)
            assert (set(threads_of(results)), results.total) == (expected, len(expected))
            for name in expected:
                shown = {post.post_id: post.body for post in searcher.thread(name).posts}
                shown.pop(STAND_IN_ID, None)
                assert shown == {key: post.body for key, post in model.items() if post.thread_id == name}
    assert len(generations) < 6


def test_a_deleted_posts_words_leave_suggestions_without_a_rebuild(engine_settings):
    secret = Post("s", "s.1", "The xylophone is hidden.", title="Xylophone secrets")
    searcher = imported(engine_settings, [*BACKGROUND, secret])
    generation = searcher.snapshot().index.manifest.generation
    assert searcher.search("xylophoen").did_you_mean == "xylophone"
    assert searcher.suggest("xylo")
    imported(engine_settings, BACKGROUND, complete=True)
    assert searcher.snapshot().index.manifest.generation == generation
    assert searcher.search("xylophoen").did_you_mean is None
    assert not searcher.suggest("xylo")
