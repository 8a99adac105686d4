"""A site whose imports fail goes on answering, and says that it is stale."""

import time

import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from tests.app.commands import invoke, status_of
from tests.search.forums import thread, write
from threadseek.forum.errors import InputError
from threadseek.forum.settings import ImportSettings, Settings
from threadseek.indexer.freshness import read_freshness
from threadseek.search.web.app import create_app
from threadseek.writing import import_and_index

POSTS = thread("k", "Kiln stops", "Why?", "The relay.")


def scraped(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {each.name.removeprefix("threadseek_"): each.samples[0].value for each in families}


def health(client):
    plain = client.get("/healthz")
    return plain.status_code, plain.json["status"], client.get("/healthz?fresh=true").status_code


def test_a_failing_import_shows_until_one_succeeds(engine_settings, tmp_path):
    source = write(tmp_path / "secret-name.jsonl", POSTS)
    import_and_index(engine_settings, [str(source)])
    elsewhere = {"data": str(tmp_path / "none")} if engine_settings.elasticsearch.url else {}
    client = create_app(replace(engine_settings, **elsewhere)).test_client()
    good = scraped(client)
    assert (health(client), good["up"], good["posts"], good["stale"]) == ((200, "ok", 200), 1, 2, 0)
    source.write_text("{broken")
    with pytest.raises(InputError):
        import_and_index(engine_settings, [str(source)])
    bad = scraped(client)
    assert (health(client), bad["stale"]) == ((200, "stale", 503), 1)
    assert bad["last_import_timestamp_seconds"] == good["last_import_timestamp_seconds"]
    assert bad["last_import_error_timestamp_seconds"] == pytest.approx(time.time(), abs=120)
    assert "secret-name" not in client.get("/metrics").text + client.get("/healthz?fresh=true").text
    import_and_index(engine_settings, [str(write(source, POSTS))])
    assert health(client) == (200, "ok", 200)


def test_status_shows_the_error_and_one_site_does_not_cover_for_another(tmp_path):
    data, source = tmp_path / "data", write(tmp_path / "posts.jsonl", POSTS)
    invoke(data, "import", source, "--site", "clay")
    for site in ("clay", "mistyped"):
        invoke(data, "import", tmp_path / "absent.csv", "--site", site, fails=True)
    invoke(data, "import", source, "--site", "glass")
    status = status_of(data)
    assert (status["problem"], status["in_sync"]) == ("The last import of clay failed.", True)
    assert "absent.csv" in status["last_error"] and status["last_import_at"]


def test_imports_that_stop_coming_and_an_index_that_is_gone_are_seen(tmp_path, monkeypatch):
    settings = Settings(data=str(tmp_path / "data"), importing=ImportSettings(stale_hours=2))
    import_and_index(settings, [str(write(tmp_path / "posts.jsonl", POSTS))])
    assert not read_freshness(settings).stale
    later = time.time() + 3 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert read_freshness(settings).stale == "No import has succeeded for 3.0 hours."
    (settings.data_folder / "index/current.json").unlink()
    assert scraped(create_app(settings).test_client())["up"] == 0
