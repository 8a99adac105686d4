"""Install Threadseek into ./.venv, then open the demo or run the tests. Needs only Python 3.11 or later.

python3 start.py demo [serve's options]
python3 start.py test [pytest's options]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
JOBS = {
    "demo": (".", ["threadseek", "serve", "--demo"]),
    "test": (".[test]", ["pytest", "--numprocesses", "2", "--dist", "loadgroup"]),
}
LINKED = ["--config-settings", "editable_mode=strict"]  # a tree of links, which mypy and editors can follow


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before pip can say so)
        sys.exit("Threadseek needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    requirement, module = JOBS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement, *LINKED]
    if failure := subprocess.call(install, cwd=ROOT):
        return failure
    command = [str(PYTHON), "-m", *module, *sys.argv[2:]]
    os.chdir(ROOT)
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that Ctrl-C and SIGTERM reach the server itself
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main())
