"""A pretrained sentence encoder, run by onnxruntime."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from threadseek.meaning.hub import NETWORKS, TOKENIZER, ModelError, model_folder
from threadseek.meaning.quantised import Int8s, quantise
from threadseek.meaning.texts import Text

# English models share a vocabulary of 30,000 to 50,000 pieces. Multilingual ones have 100,000 or more.
MOST_ENGLISH_PIECES = 60_000
ENGLISH_WORDS = "although yesterday neighbourhood"
LEAST_WHOLE_WORDS = 0.6  # English forums have 0.8 to 0.9, and French or Dutch text under 0.4
WORD = re.compile(r"[^\W\d_]{3,}")


class Encoder:
    """Safe to share between threads, each of which then uses one core."""

    def __init__(self, folder: Path) -> None:
        if not has_model(folder):
            raise ModelError(f"in {folder}", f"needs {TOKENIZER} and one of {', '.join(NETWORKS)}")
        network = next(filter(Path.exists, (folder / name for name in NETWORKS)))
        # Its official builds report to Microsoft, from a thread that also does not survive a fork.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        onnxruntime.disable_telemetry_events()
        try:
            vocabulary, weights = (folder / TOKENIZER).read_bytes(), network.read_bytes()
            self._tokenizer = Tokenizer.from_buffer(vocabulary)
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [needed.name for needed in self._session.get_inputs()]
            self.dimensions = len(self.encode(Text("", 2)))
        except Exception as error:  # neither library has an error class of its own
            cause = f"is damaged ({str(error)[:200].strip()}); delete or replace that folder"
            raise ModelError(f"in {folder}", cause) from error
        self.folder = folder
        self.digest = hashlib.sha256(vocabulary + weights).hexdigest()[:16]

    def encode(self, text: Text) -> Int8s:
        """The mean over the tokens. Alone, a text needs no padding, and its vector depends on no other."""
        ids = self._tokenizer.encode(text.words).ids
        tokens = np.array([ids[:-1][: text.tokens - 1] + ids[-1:]], np.int64)
        given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        states = self._session.run(None, {name: given.get(name, 0 * tokens) for name in self._inputs})[0]
        return quantise(states.reshape(-1, states.shape[-1]).mean(0))

    def reads(self, texts: Iterable[str]) -> bool:
        """Whether the texts are in a language for this model. An English one spells others out in pieces."""
        is_english = (
            self._tokenizer.get_vocab_size() < MOST_ENGLISH_PIECES and self._whole(ENGLISH_WORDS) == 1
        )
        return not is_english or self._whole(" ".join(texts)) >= LEAST_WHOLE_WORDS

    def _whole(self, text: str) -> float:
        """The share of the words that are one piece."""
        words = WORD.findall(text)
        sizes = {word: len(self._tokenizer.encode(word, add_special_tokens=False)) for word in set(words)}
        return sum(sizes[word] == 1 for word in words) / len(words) if words else 1


def has_model(folder: Path) -> bool:
    return (folder / TOKENIZER).exists() and any((folder / name).exists() for name in NETWORKS)


@lru_cache(maxsize=1)
def _load(folder: Path, _: tuple[int, ...]) -> Encoder:
    return Encoder(folder)


def load_encoder(folder: Path) -> Encoder:
    """One for the process, until its files change."""
    files = filter(Path.exists, (folder / name for name in (TOKENIZER, *NETWORKS)))
    return _load(folder, tuple(file.stat().st_mtime_ns for file in files))


def find_encoder(model: str, last_folder: str, digest: str) -> Encoder:
    """The one that made an index's vectors. Looking where it was spares loading the hub's client."""
    encoder = load_encoder(Path(last_folder) if has_model(Path(last_folder)) else model_folder(model))
    if encoder.digest != digest:
        cause = "is not the one that made the index's vectors: restore it, or run `threadseek reindex`"
        raise ModelError(f"in {encoder.folder}", cause)
    return encoder
