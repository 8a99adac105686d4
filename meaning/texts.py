"""What of a post is worth encoding."""

import re
from typing import NamedTuple

from threadseek.forum.text.terms import stable_hash

QUESTION_TOKENS, REPLY_TOKENS = 128, 96
CHARACTERS_A_TOKEN = 8  # more than any text has, so that cutting by characters first loses nothing
# An address costs many tokens and says little. So do emoji, names and rules.
NOISE = re.compile(r"\(?https?://\S+|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]|(?<!\w)@\w+|([^\w\s])\1{2,}")


class Text(NamedTuple):
    words: str  # on one line
    tokens: int  # how many of them an encoder reads

    @classmethod
    def opening(cls, text: str, tokens: int = QUESTION_TOKENS) -> "Text":
        most = tokens * CHARACTERS_A_TOKEN
        return cls(" ".join(NOISE.sub(" ", text[: 2 * most]).split())[:most], tokens)

    @property
    def key(self) -> int:
        return stable_hash(f"{self.tokens} {self.words}")
