"""The tunable part of search: the smoothing, and the reranker's weights. It travels with the index."""

from pathlib import Path

import msgspec

from threadseek.forum.arrays.files import replacing
from threadseek.forum.errors import InputError
from threadseek.indexer.smoothing import Smoothing

FILE_NAME = "search.json"
SHIPPED = Path(__file__).parent / "models" / FILE_NAME


class SearchModel(msgspec.Struct, kw_only=True):
    """Each weight is a pair: for a short query and for a long one. A feature that is not named has none."""

    smoothing: dict[str, float] = {}
    thread_weights: dict[str, tuple[float, float]] = {}
    post_weights: dict[str, tuple[float, float]] = {}  # added to the score of the post's thread
    answer_weights: dict[str, tuple[float, float]] = {}  # likewise, for `ask`

    def mixture(self) -> Smoothing:
        return Smoothing(**self.smoothing)

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(msgspec.json.format(msgspec.json.encode(self)) + b"\n")


def load_search_model(models_folder: Path | None = None) -> SearchModel:
    """The forum's own model if there is one, else the shipped one."""
    path = models_folder / FILE_NAME if models_folder and (models_folder / FILE_NAME).exists() else SHIPPED
    try:
        return msgspec.json.decode(path.read_bytes(), type=SearchModel)
    except msgspec.DecodeError as error:
        raise InputError(path, f"this model cannot be read ({error}); delete it or train again") from error
