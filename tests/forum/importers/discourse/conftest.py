import re
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.forum.importers.discourse.fixtures import Api, serving, site, topic
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.archive.reader import Archive
from threadseek.forum.importers.discourse import client as discourse_client
from threadseek.forum.importers.discourse import site as discourse_site
from threadseek.forum.settings import Settings


@pytest.fixture
def forum(tmp_path, monkeypatch):
    api, settings, waits = Api(*site()), Settings(data=str(tmp_path)), []
    monkeypatch.setattr(discourse_client, "time", SimpleNamespace(sleep=waits.append, time=time.time))
    monkeypatch.setattr(discourse_site, "RECHECKED_TOPICS", 2)

    def posts():
        with Archive.open(tmp_path) as archive:
            return {post.post_id: post for post in archive.posts()}

    def fetched():
        return {int(found[1]) for path in api.requests if (found := re.search(r"/t/(\d+)", path))}

    def grow(numbers):
        api.topics |= {number: topic(number) for number in numbers}

    with serving(api) as address:

        def update(suffix="", importing=settings.importing, **options):
            api.requests.clear()
            return ingest(replace(settings, importing=importing), [address + suffix], **options)

        yield SimpleNamespace(**locals())
