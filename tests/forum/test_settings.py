import tomllib
from pathlib import Path

import msgspec
import pytest

from threadseek.forum.errors import InputError
from threadseek.forum.settings import Settings, load_settings

DOCUMENTED = Path(__file__).parents[2] / "config.toml"


def test_config_toml_documents_every_setting_with_its_default():
    assert tomllib.loads(DOCUMENTED.read_text()) == msgspec.json.decode(msgspec.json.encode(Settings()))


def test_the_environment_overrides_the_file(tmp_path):
    file = tmp_path / "config.toml"
    file.write_text('data = "here"\n[site]\nport = 1\nname = "Pots"', "utf-8-sig")
    found = load_settings(file, {"THREADSEEK_SITE_PORT": "2", "THREADSEEK_IMPORT_PUBLIC_FORUMS": "1,2"})
    assert (found.data, found.site.port, found.site.name, found.importing.public_forums) == (
        "here",
        2,
        "Pots",
        ("1", "2"),
    )


@pytest.mark.parametrize(
    ("text", "named"), [("[site]\nprot = 1", "prot"), ("workers = 'x'", "workers"), ("a =", "line 1|end of")]
)
def test_a_bad_setting_is_named(tmp_path, text, named):
    file = tmp_path / "config.toml"
    file.write_text(text)
    with pytest.raises(InputError, match=f"config.toml.*({named})"):
        load_settings(file, {})


def test_secrets_are_not_in_the_settings_text():
    found = load_settings(DOCUMENTED, {"THREADSEEK_ELASTICSEARCH_PASSWORD": "hunter2"})
    assert "hunter2" not in repr(found)


def test_the_language_may_be_written_in_any_case(tmp_path):
    file = tmp_path / "config.toml"
    file.write_text('language = "German"')
    assert load_settings(file, {}).language == "german"
    assert load_settings(file, {"THREADSEEK_LANGUAGE": "FRENCH "}).language == "french"
