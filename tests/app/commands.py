"""Run the command line in this process."""

import json

from click.testing import CliRunner

from threadseek.cli.main import cli
from threadseek.demo import sandbox

DEMO = sandbox.FOLDER


def invoke(data, *arguments, fails=False):
    result = CliRunner().invoke(
        cli, list(map(str, arguments)), env={"THREADSEEK_DATA": str(data)}, catch_exceptions=False
    )
    assert bool(result.exit_code) == fails, result.output
    return result.stderr if fails else result.stdout


def status_of(data):
    """What `status` prints, whose exit code must say whether there is a problem."""
    result = CliRunner().invoke(
        cli, ["status", "--json"], env={"THREADSEEK_DATA": str(data)}, catch_exceptions=False
    )
    status = json.loads(result.stdout)
    assert result.exit_code == bool(status["problem"])
    return status


def invoke_json(data, *arguments):
    return json.loads(invoke(data, *arguments, "--json"))
