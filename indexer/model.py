"""The search model's file."""

from pathlib import Path

from threadseek.indexer.schema.search_model import SearchModel
from threadseek.learning.model_file import ModelFile
from threadseek.qa.model import ANSWERS
from threadseek.recon.model import REPLIES

SEARCH = ModelFile(Path(__file__).with_name("models") / "search.json", format=3, upstream=(REPLIES, ANSWERS))


def load_search_model(models_folder: Path | None = None) -> SearchModel:
    return SEARCH.load_json(SearchModel, models_folder)
