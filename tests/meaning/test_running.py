"""Fetching, caching and erasing, with the real encoder."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.meaning.forum import EXCHANGES, POSTS, imported
from tests.search.forums import thread, threads_of, write
from tests.servers import free_port
from threadseek.forum.settings import DEFAULT_ENCODER, MeaningSettings, Settings
from threadseek.indexer.build import vectors
from threadseek.meaning.encoder import Encoder
from threadseek.meaning.hub import NETWORKS, ModelError, model_folder
from threadseek.pipeline import refresh_index, refresh_vectors
from threadseek.search.searcher import Searcher
from threadseek.status import read_status
from threadseek.writing import remove_and_index

BY_MEANING = "bike deflated"


@pytest.fixture
def settings(tmp_path):
    return Settings(data=str(tmp_path / "data"), workers=1)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach the encoder."""
    texts, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, text: texts.append(text) or encode(self, text))
    return lambda: [text.words for text in texts if text.words]


def cached(settings):
    with closing(sqlite3.connect(settings.data_folder / "encoded.sqlite")) as database:
        return {vector for (vector,) in database.execute("SELECT vector FROM vectors")}


def test_words_are_served_before_the_vectors_come(settings):
    searcher = imported(settings, vectors=False)
    assert threads_of(searcher.search("bicycle tyre")) == ["bike"]
    assert not searcher.search(BY_MEANING).hits
    assert read_status(settings).awaiting_vectors == len(EXCHANGES)
    refresh_vectors(settings)
    assert threads_of(searcher.search(BY_MEANING)) == ["bike"]
    assert read_status(settings).vectors == f"forum and {DEFAULT_ENCODER}"


def test_no_text_is_encoded_twice_after_an_interruption_a_rebuild_or_an_update(
    settings, encoded, monkeypatch
):
    texts_of, calls = vectors.texts_of, iter(range(1000))

    def interrupting(document):
        if next(calls) == len(EXCHANGES) + 4:  # after the language sample and two steps
            raise KeyboardInterrupt
        return texts_of(document)

    monkeypatch.setattr(vectors, "THREADS_A_STEP", 2)
    monkeypatch.setattr(vectors, "texts_of", interrupting)
    with pytest.raises(KeyboardInterrupt):
        imported(settings)
    early = len(encoded())
    refresh_index(settings)
    refresh_index(settings, rebuild=True)
    assert 0 < early < len(encoded())
    searcher = imported(settings, [*POSTS, *thread("tap", "Dripping tap", "My kitchen tap drips. Why?")])
    assert len(encoded()) == len(set(encoded()))
    assert threads_of(searcher.search("leaking faucet")) == ["tap"]


def test_removal_erases_the_vectors_from_every_file(settings):
    imported(settings)
    before = cached(settings)
    remove_and_index(settings, posts=(), threads=("bike",), authors=())
    gone = before - cached(settings)
    assert len(gone) >= 3
    stored = b"".join(path.read_bytes() for path in settings.data_folder.rglob("*") if path.is_file())
    assert not any(vector in stored for vector in gone)
    assert all(vector in stored for vector in cached(settings))


def test_a_damaged_model_is_named_and_loses_nothing(settings, tmp_path):
    folder = shutil.copytree(model_folder(DEFAULT_ENCODER), tmp_path / "model")
    whole = (folder / NETWORKS[0]).read_bytes()
    (folder / NETWORKS[0]).write_bytes(whole[:100_000])
    settings = replace(settings, meaning=MeaningSettings(str(folder)))
    with pytest.raises(ModelError, match=f"{folder} is damaged"):
        imported(settings)
    assert threads_of(Searcher(settings).search("bicycle tyre")) == ["bike"]
    (folder / NETWORKS[0]).write_bytes(whole)
    assert threads_of(imported(settings).search(BY_MEANING)) == ["bike"]
    shutil.rmtree(folder)
    with pytest.raises(ModelError, match="is not a folder"):
        Searcher(settings).search(BY_MEANING)
    assert Searcher(replace(settings, meaning=MeaningSettings("none"))).search("bicycle").hits


def test_without_a_network_the_import_goes_on_and_the_next_one_gains_the_model(settings, tmp_path):
    nowhere = {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    variables = os.environ | nowhere | {"THREADSEEK_DATA": settings.data, "NO_PROXY": "127.0.0.1"}
    variables.pop("THREADSEEK_MEANING_MODEL", None)
    command = [sys.executable, "-m", "threadseek", "import", write(tmp_path / "posts.jsonl", POSTS)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert done.stderr.count("could not be fetched") == 1
    assert "Traceback" not in done.stderr and "Retry" not in done.stderr
    assert read_status(settings).vectors == "forum"
    assert threads_of(imported(settings).search(BY_MEANING)) == ["bike"]


@pytest.mark.parametrize(
    ("language", "title", "body"),
    [
        (
            "german",
            "Drucker druckt nicht",
            "Mein Drucker druckt seit gestern keine Seiten mehr. Was kann ich tun?",
        ),
        (
            "english",
            "Drucker druckt nicht",
            "Mein Drucker druckt seit gestern keine Seiten mehr. Was kann ich tun?",
        ),
        (
            "english",
            "La impresora no imprime",
            "Desde ayer mi impresora ya no imprime nada. ¿Qué puedo hacer?",
        ),
        ("english", "印刷できません", "昨日からプリンターで印刷できません。どうすればいいですか。"),
    ],
)
def test_an_english_model_is_not_applied_to_another_language(settings, encoded, language, title, body):
    settings = replace(settings, language=language)
    assert threads_of(imported(settings, thread("1", title, body)).search(title)) == ["1"]
    assert read_status(settings).vectors == "forum"
    assert not encoded()


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_encoder_starts_no_telemetry(tmp_path):
    script = f"""if True:
        import os, pathlib
        from threadseek.meaning.encoder import load_encoder
        before = len(os.listdir("/proc/self/task"))
        load_encoder(pathlib.Path({str(model_folder(DEFAULT_ENCODER))!r}))
        assert len(os.listdir("/proc/self/task")) == before
    """
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))
    }
    subprocess.run([sys.executable, "-c", script], env=variables | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))
