import numpy as np

from tests.search.forums import filler, imported, thread, threads_of
from threadseek.forum.arrays.jit import FEW_KEYS, table_for
from threadseek.forum.settings import Settings
from threadseek.indexer.engines.embedded.engine import MOST_UPDATE_SEGMENTS, EmbeddedEngine

LONG = thread("long", "Everything else", *(f"remark number {n}" for n in range(49)), "zeppelin")


def test_replies_to_a_long_thread_rebuild_nothing(tmp_path):
    settings = Settings(data=str(tmp_path / "data"), workers=1)
    built = imported(settings, filler(10) + LONG[:-8]).snapshot().index.manifest
    for reply in LONG[-8:]:
        searcher = imported(settings, [reply])
    manifest = searcher.snapshot().index.manifest
    assert (manifest.generation, manifest.updated_posts) == (built.generation, 8)
    assert threads_of(searcher.search("zeppelin")) == ["long"]
    assert (
        imported(settings, filler(30, prefix="new")).snapshot().index.manifest.generation != built.generation
    )


def test_joining_small_updates_leaves_a_long_thread_alone(tmp_path):
    settings = Settings(data=str(tmp_path / "data"), workers=1)
    imported(settings, filler(10) + LONG[:-1])
    imported(settings, LONG[-1:])
    names = [f"short{number}" for number in range(MOST_UPDATE_SEGMENTS - 1)]
    for name in names:
        imported(settings, thread(name, "A title", "A question"))
    assert sorted(EmbeddedEngine(settings.data_folder / "index").worth_rewriting()) == names


def test_a_table_for_many_keys_is_sized_by_the_distinct_ones():
    distinct = np.random.default_rng(0).integers(1, 1 << 62, FEW_KEYS + 1)
    assert len(table_for(np.resize(distinct[:100], len(distinct)), 0)) == 256
    assert len(table_for(np.tile(distinct, 3), 0)) == 4 * FEW_KEYS
