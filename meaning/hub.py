"""Where a pretrained model's files are: in a folder, or fetched once from the Hugging Face hub."""

import os
import re
from pathlib import Path

from threadseek.forum.errors import EngineError
from threadseek.forum.settings import DEFAULT_ENCODER

PINNED = {DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9"}
HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?")
TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
REFUSED = (401, 403, 404)


class ModelError(EngineError):
    def __init__(self, model: object, cause: str) -> None:
        super().__init__(
            f"The model {model} {cause}. Name a hub id or a folder in the setting meaning.model, "
            'or "none" to do without a pretrained model.'
        )


class UnreachableError(ModelError):
    """There is no copy here, and no network."""


def model_folder(model: str) -> Path:
    """The hub is asked only for what its local cache lacks, and is told nothing but the model's name."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder.resolve()
    if not (named := HUB_ID.fullmatch(model)):
        raise ModelError(model, "is not a folder")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    repository, revision = named[1], named[2] or PINNED.get(named[1])
    for local in (True, False):
        if (tokenizer := _fetch(repository, revision, TOKENIZER, local)) and any(
            _fetch(repository, tokenizer.parent.name, network, local) for network in NETWORKS
        ):
            return tokenizer.parent
    raise ModelError(model, f"is neither a folder, nor on the hub with a {TOKENIZER} and an ONNX file")


def _fetch(repository: str, revision: str | None, file: str, local: bool) -> Path | None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        if not local:  # this asks once, where a download would try for half a minute
            get_hf_file_metadata(hf_hub_url(repository, file, revision=revision), token=False)
        return Path(hf_hub_download(repository, file, revision=revision, token=False, local_files_only=local))
    except Exception as error:  # the client passes on those of its HTTP library
        replies = (getattr(cause, "response", None) for cause in (error, error.__cause__))
        refused = any(getattr(reply, "status_code", 0) in REFUSED for reply in replies)
        if local or (refused and repository not in PINNED):  # a pinned file exists: a proxy refused it
            return None
        raise UnreachableError(repository, "could not be fetched from huggingface.co") from error
