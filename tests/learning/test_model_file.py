from dataclasses import replace

import msgspec
import numpy as np
import pytest

from tests.recon.forums import random_thread
from threadseek.forum.errors import InputError
from threadseek.forum.text import fingerprint
from threadseek.forum.thread import Thread
from threadseek.learning.model_file import ModelFile, Seen


class Weights(msgspec.Struct):
    value: int


@pytest.fixture
def kind(tmp_path):
    first = ModelFile(tmp_path / "first.npz", 1)
    second = ModelFile(tmp_path / "second.npz", 1, (first,))
    for model in (first, second):
        model.save(model.shipped, {"value": np.array(1)}, Seen.of(queries=[model.name]))
    second.save_own(tmp_path / "own", {"value": np.array(2)}, Seen.of(queries=["own"]))
    return second


def test_an_own_model_comes_before_the_shipped_one(kind, tmp_path, caplog):
    assert [kind.load(folder) for folder in (None, tmp_path / "absent", tmp_path / "own")] == [
        {"value": value} for value in (1, 1, 2)
    ]
    assert list(map(kind.seen(tmp_path / "own").has_query, ["first", "second", "own"])) == [False, True, True]
    assert not caplog.text


@pytest.mark.parametrize("change", ["version", "tokenizer", "first.npz", "second.npz"])
def test_an_outdated_own_model_is_set_aside_with_one_notice(kind, change, tmp_path, caplog, monkeypatch):
    if change == "version":
        kind = replace(kind, format=2)
    elif change == "tokenizer":
        monkeypatch.setattr(fingerprint, "tokenizer_fingerprint", lambda language: "new")
    else:
        kind.save(tmp_path / change, {"value": np.array(1), "more": np.array(0)}, Seen())
    assert kind.load(tmp_path / "own")["value"] == kind.load(tmp_path / "own")["value"] == 1
    (notice,) = caplog.messages
    assert change in notice.partition("since")[2] and "threadseek train second" in notice
    assert kind.own(tmp_path / "own").is_file()


def test_a_structure_is_kept_as_json(tmp_path):
    kind = ModelFile(tmp_path / "search.json", 1)
    kind.save(kind.shipped, Weights(1), Seen.of(queries=["Paper jam?"]))
    kind.save_own(tmp_path / "own", Weights(2), Seen())
    assert (kind.load_json(Weights), kind.load_json(Weights, tmp_path / "own")) == (Weights(1), Weights(2))
    assert kind.seen().has_query("paper  jam")
    kind.own(tmp_path / "own").write_text('{"value": 3}')
    assert kind.load_json(Weights, tmp_path / "own") == Weights(1)


def test_a_damaged_model_is_named(kind, tmp_path):
    own = kind.own(tmp_path / "own")
    whole = own.read_bytes()
    for damaged in (b"", b"text", whole[:-30], whole[:70] + bytes(40) + whole[110:]):
        own.write_bytes(damaged)
        with pytest.raises(InputError, match=r"second\.npz: this model cannot be read"):
            kind.load(tmp_path / "own")


def test_a_thread_is_known_under_other_ids_and_after_it_has_grown():
    threads = [random_thread(seed, 9) for seed in range(100)]
    seen = Seen.of(Thread.from_posts(thread.posts[:7]) for thread in threads[:50])
    renamed = [
        Thread.from_posts([msgspec.structs.replace(post, thread_id="other") for post in thread.posts])
        for thread in threads
    ]
    assert list(map(seen.has_thread, renamed)) == [True] * 50 + [False] * 50
    assert not Seen().has_thread(threads[0])
