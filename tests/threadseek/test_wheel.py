"""The wheel holds everything: templates, models and the demo."""

import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
from hatchling.builders.wheel import WheelBuilder

from tests.web.processes import environment, served


def test_the_demo_runs_from_the_wheel_in_another_folder(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[2])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    (tmp_path / "elsewhere").mkdir()
    where = [sys.executable, "-c", "import templates; print(templates.__file__)"]
    variables = environment(PYTHONPATH=tmp_path / "installed")
    assert str(tmp_path) in subprocess.check_output(
        where, cwd=tmp_path / "elsewhere", env=variables, text=True
    )
    with served(tmp_path / "elsewhere", "--demo", PYTHONPATH=tmp_path / "installed") as (_, url):
        assert "<mark>" in httpx.get(f"{url}/search?q=valve", trust_env=False, timeout=60).text
    assert [path.name for path in (tmp_path / "elsewhere").iterdir()] == ["serve.log"]
