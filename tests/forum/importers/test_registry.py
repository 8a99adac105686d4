import sys
from types import SimpleNamespace

from tests.forum.archives import Workspace
from threadseek.forum.importers import discovery
from threadseek.forum.importers.io.files import in_natural_order
from threadseek.forum.importers.registry import IMPORTERS, Importer
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.post import Post


def test_a_module_and_a_row_make_an_importer(tmp_path, monkeypatch):
    def read(location, settings, format):
        words = Candidate(location).text.decode().split()[1:]
        return Source(location, "notes", False, [Post("t", word, word) for word in words])

    module = SimpleNamespace(read=read, recognises=lambda candidate: candidate.text.startswith(b"NOTES"))
    monkeypatch.setitem(sys.modules, "notes", module)
    added = Importer("notes", ("notes",), (".notes",), file_by_file=True)
    monkeypatch.setattr(discovery, "IMPORTERS", (*IMPORTERS, added))
    space = Workspace(tmp_path)
    (folder := tmp_path / "all").mkdir()
    for name, text in {"a": "NOTES content", "b.notes": "? suffix", "c": "? flag"}.items():
        (folder / name).write_text(text)
    assert space.read(folder).skipped_files == ["c"]
    space.read(folder / "c", format="notes")
    assert list(space.posts) == ["content", "suffix", "flag"]


def test_no_two_importers_share_a_format_and_none_claims_an_empty_file(tmp_path):
    formats = [name for importer in IMPORTERS for name in importer.formats]
    assert len(formats) == len(set(formats))
    (path := tmp_path / "empty").touch()
    assert not any(importer.recognises(Candidate(str(path))) for importer in IMPORTERS)


def test_files_are_read_in_the_order_of_their_numbers_and_months(tmp_path):
    names = ["9", "10", "2016-March.txt", "2016-April.txt", "2016-December.txt"]
    assert [path.name for path in in_natural_order(tmp_path / name for name in sorted(names))] == names
