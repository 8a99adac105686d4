import pytest
from click.testing import CliRunner

from threadseek.indexer.model import SEARCH
from threadseek.qa.model import ANSWERS
from threadseek.recon.cpmi.relevance import PAIRS
from threadseek.recon.model import REPLIES
from training.__main__ import STAGES, main

MODELS = [PAIRS, REPLIES, ANSWERS, SEARCH]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_a_shipped_model_is_in_step_with_the_tokenizer_and_the_models_before_it(model):
    assert model.outdated(model.shipped) is None, f"run `python -m training DATA {model.name}`"
    assert len(model.seen()) > 100
    assert all(STAGES.index(before.name) < STAGES.index(model.name) for before in model.upstream)


def test_a_folder_without_the_forums_is_named(tmp_path):
    result = CliRunner().invoke(main, [str(tmp_path), "replies", "pairs"])
    assert result.exit_code == 1
    assert f"pairs: {tmp_path / 'forums'}: there is no *.jsonl.zst" in result.stderr
