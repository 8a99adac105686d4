"""The wheel holds everything, under one name: templates, models and the demo."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
from build import ProjectBuilder

from tests.search.web.processes import environment, served


def test_the_demo_runs_from_the_wheel_beside_a_users_own_modules(tmp_path):
    working_files = shutil.ignore_patterns(
        ".*", "__pycache__", "__editable__*", "*.egg-info", "threadseek-data"
    )
    source = shutil.copytree(Path(__file__).parents[2], tmp_path / "source", ignore=working_files)
    with zipfile.ZipFile(ProjectBuilder(source).build("wheel", tmp_path)) as archive:
        archive.extractall(tmp_path / "installed")
    assert {path.name.split("-")[0] for path in (tmp_path / "installed").iterdir()} == {"threadseek"}

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    for name in ("search.py", "evaluation.py"):
        (elsewhere / name).write_text("raise SystemExit('the user’s own module was imported')", "utf-8")
    where = [sys.executable, "-c", "import threadseek; print(threadseek.__file__)"]
    variables = environment(PYTHONPATH=tmp_path / "installed")
    assert str(tmp_path) in subprocess.check_output(where, cwd=elsewhere, env=variables, text=True)
    with served(elsewhere, "--demo", PYTHONPATH=tmp_path / "installed") as (_, url):
        assert "<mark>" in httpx.get(f"{url}/search?q=valve", trust_env=False, timeout=60).text
    assert {path.name for path in elsewhere.iterdir()} == {"serve.log", "search.py", "evaluation.py"}
