"""Search and question answering for forums. These names are the Python API; all other modules are internal.

They are imported on first use, so that `import threadseek` and `threadseek --help` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadseek.api import Forum, open, rank_answers, reconstruct
    from threadseek.evaluation.page import save_page
    from threadseek.experiments import evaluate
    from threadseek.feature_tables import features
    from threadseek.forum.errors import ThreadseekError
    from threadseek.forum.post import Post
    from threadseek.forum.settings import Settings, load_settings

__all__ = [
    "Forum",
    "Post",
    "Settings",
    "ThreadseekError",
    "evaluate",
    "features",
    "load_settings",
    "open",
    "rank_answers",
    "reconstruct",
    "save_page",
]
_MODULES = {
    **dict.fromkeys(["Forum", "open", "rank_answers", "reconstruct"], "api"),
    **dict.fromkeys(["Settings", "load_settings"], "forum.settings"),
    "Post": "forum.post",
    "ThreadseekError": "forum.errors",
    "evaluate": "experiments",
    "features": "feature_tables",
    "save_page": "evaluation.page",
}

if not TYPE_CHECKING:  # which would take any misspelt name for an attribute

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
