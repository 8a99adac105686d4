"""Errors that are the user's to fix. The command line prints them without a traceback."""


class ThreadseekError(Exception):
    """The message names the place, the cause and, where there is one, the remedy."""


def explain(error: BaseException) -> str:
    """The message, and the notes that were added on the way up."""
    return "\n".join([str(error), *getattr(error, "__notes__", ())])


class InputError(ThreadseekError):
    """A file or other source cannot be read as it is."""

    def __init__(self, source: object, cause: str, line: int | None = None) -> None:
        super().__init__(source, cause, line)

    def __str__(self) -> str:
        source, cause, line = self.args
        return f"{source}: {cause}" if line is None else f"{source}, line {line}: {cause}"


class QueryError(ThreadseekError):
    """A request is past a limit or malformed (HTTP 400)."""


class NotFoundError(ThreadseekError):
    """No such thread or post (HTTP 404)."""


class EngineError(ThreadseekError):
    """The index cannot answer: missing, damaged, or its cluster is down (HTTP 503)."""


class IndexUnusableError(EngineError):
    """The index is missing, damaged or of another format. Rebuilding it from the archive cures that."""

    def __str__(self) -> str:
        return f"{self.args[0]} Run `threadseek reindex` to build it from the archive."
