"""What of a post is worth encoding."""

import re
from typing import NamedTuple

from threadseek.forum.text.terms import stable_hash

QUESTION_TOKENS, REPLY_TOKENS = 128, 96
CHARACTERS_A_TOKEN = 8  # more than any text has, so that cutting by characters first loses nothing
CHARACTERS_READ = 2 * CHARACTERS_A_TOKEN  # for each token, before the noise is taken out
# An address costs many tokens and says little. So do emoji, names and rules.
NOISE = re.compile(
    r"""
    ([^a-gi-zA-Z0-9 ])  # opening with a set of characters lets the search skip ahead, three times as fast
    (?: (?<=h)ttps?://\S+
      | (?<=\()https?://\S+
      | (?<=[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff])
      | (?<=@)(?<!\w@)\w+
      | \1\1+(?<=[^\w\s])
    )
    """,
    re.VERBOSE,
)


class Text(NamedTuple):
    words: str  # on one line
    tokens: int  # how many of them an encoder reads

    @classmethod
    def opening(cls, text: str, tokens: int = QUESTION_TOKENS) -> "Text":
        words = " ".join(NOISE.sub(" ", text[: tokens * CHARACTERS_READ]).split())
        return cls(words[: tokens * CHARACTERS_A_TOKEN], tokens)

    @property
    def key(self) -> int:
        return stable_hash(f"{self.tokens} {self.words}")
