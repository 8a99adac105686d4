"""The `threadseek` command."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from threadseek.cli.common import CONFIG_KEY, EXISTING_FILE
from threadseek.forum.errors import ThreadseekError, explain
from threadseek.forum.progress import show_progress

YOUNG_OBJECTS = 100_000
TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # our matrices are small, and the cores are shared out by process
    # glibc would hand each batch's arrays back to the system, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
COMMANDS = {
    "serve": "serving:serve",
    "import": "importing:import_sources",
    "search": "searching:search",
    "ask": "searching:ask",
    "thread": "searching:thread",
    "mcp": "assistants:mcp",
    "status": "maintaining:status",
    "export": "importing:export",
    "remove": "importing:remove",
    "reindex": "maintaining:reindex",
    "reconstruct": "replies:reconstruct",
    "answers": "answers:answers",
    "run": "searching:run",
    "judge": "judging:judge",
    "features": "features:features",
}
EVALUATE_COMMANDS = {
    "search": "relevance:evaluate_search",
    "answers": "answers:evaluate_answers",
    "replies": "replies:evaluate_replies",
    "pairs": "pairs:evaluate_pairs",
}
CURATE_COMMANDS = {
    "answer": "curating:answer",
    "hide": "curating:hide",
    "pin": "curating:pin",
    "synonyms": "curating:synonyms",
    "list": "curating:list_corrections",
    "undo": "curating:undo",
}
TRAIN_COMMANDS = {
    "replies": "replies:train_replies",
    "answers": "answers:train_answers",
    "search": "relevance:train_search",
}


def _config_option() -> click.Option:
    def remember(context: click.Context, _: click.Parameter, file: Path | None) -> None:
        if file:
            context.meta[CONFIG_KEY] = file

    text = "The settings file.  [default: ./config.toml]"
    return click.Option(["--config"], type=EXISTING_FILE, callback=remember, expose_value=False, help=text)


class Commands(click.Group):
    """Loads a subcommand's module when it is asked for, and gives every subcommand --config."""

    def __init__(self, name: str, help_text: str, locations: dict[str, str]) -> None:
        super().__init__(name, help=help_text, params=[_config_option()])
        self._locations = locations

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*self._locations, *self.commands]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._locations and cmd_name not in self.commands:
            module, attribute = self._locations[cmd_name].split(":")
            command = getattr(import_module(f"threadseek.cli.{module}"), attribute)
            command.params.append(_config_option())
            self.add_command(command, cmd_name)
        return self.commands.get(cmd_name)


class Application(Commands):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `threadseek export | head` should
        except (ThreadseekError, OSError) as error:
            raise click.ClickException(explain(error)) from error


cli = Application("threadseek", "Search and question answering for forums.", COMMANDS)
cli.add_command(Commands("curate", "Correct answers and results by hand.", CURATE_COMMANDS))
cli.add_command(Commands("evaluate", "Compare methods against labels.", EVALUATE_COMMANDS))
cli.add_command(Commands("train", "Fit a model to this forum.", TRAIN_COMMANDS))
click.version_option(package_name="threadseek")(cli)


def main() -> None:
    # Loading numba makes half a million lasting objects. Searching them for cycles, on the way in and at
    # exit, would be a quarter of a short command's time.
    gc.set_threshold(YOUNG_OBJECTS)
    for variable, value in TUNING.items():  # for this process's libraries, and for its workers
        os.environ.setdefault(variable, value)
    show_progress(True)
    try:
        cli(sys.argv[1:], prog_name="threadseek")
    finally:
        gc.freeze()
