"""How each post speaks: its length, its punctuation, and phrases that ask, thank or object."""

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Float32s, Int32s, Ints, compiled
from threadseek.forum.batch import Batch
from threadseek.forum.text.cues import Cues
from threadseek.forum.text.line_kinds import CODE, LAST_OWN_KIND, OWN
from threadseek.forum.text.line_shapes import CODELIKE, SPACE
from threadseek.forum.text.own_text import OwnText

QUESTION_MARK, EXCLAMATION_MARK = b"?!"
READ_TOKENS, OPENING_TOKENS = 150, 5

PHRASES = {
    "thanks": """thanks, thank you, thx, ty, thanx, appreciate, danke, merci,
        gracias, ありがと, 有難, 感謝, どうも""",
    "yes or no": """yes, yeah, yep, yup, no, nope, nah, sure, right, correct,
        exactly, indeed, はい, いいえ, いえ, そうです""",
    "noted": """ok, okay, ah, oh, i see, hmm, cool, great, got it,
        alright, なるほど, 了解, 確かに, わかりました""",
    "correction": """sorry, oops, i meant, i mean, forgot, ps, p.s, typo, correction, btw,
        also, 追記, 訂正, 補足, 自己レス""",
    "everyone": """all, everyone, anyone, anybody, someone, guys, both, replies,
        responses, 皆さん, みなさん, 皆様""",
    "you": "you, your, you're, u, ur",
    "i": "i, my, i'm, i've, me, 私",
    "advice": """try, use, see, look at, you can, you could, you need,
        you should, ください, 下さい, どうでしょう""",
    "outcome": "works, worked, solved, fixed, tried, still, できました, 確認しました, 修正しました",
    "others' words": """suggested, pointed out, mentioned, agree, in addition, another,
        alternatively, as well, 同意, 私も""",
    "asks": "what, which, how, why, where, do you, did you, are you, can you, ですか, ますか, でしょうか",
    "link": "http, https, www",
}
_CUES = Cues({1 << bit: phrases for bit, phrases in enumerate(PHRASES.values())})
OPENINGS = ("thanks", "yes or no", "noted", "correction", "everyone", "asks")


def style_features(batch: Batch, text: OwnText) -> dict[str, Float32s]:
    """Each trait for each post."""
    layout, starts, lengths = batch.layout, text.post_tokens[:-1], np.diff(text.post_tokens)
    anywhere, opening = (
        _CUES.find(text.terms, starts, starts + np.minimum(lengths, limit), batch.language)[0]
        for limit in (READ_TOKENS, OPENING_TOKENS)
    )
    code = (layout.kinds == CODE) | ((layout.kinds == OWN) & (layout.shapes & CODELIKE != 0))
    marks = _punctuation(batch.bodies.characters, layout.post_lines, layout.line_starts, layout.kinds)
    traits = {
        "length": lengths,
        "code lines": np.bincount(layout.line_posts[code], None, len(lengths)),
        **dict(
            zip(("lines", "questions", "last question", "exclaims", "opener", "closer"), marks, strict=True)
        ),
    }
    for bit, name in enumerate(PHRASES):
        traits[name] = (anywhere >> bit & 1) + (opening >> bit & 1) * (name in OPENINGS)
    return {name: values.astype(np.float32) for name, values in traits.items()}


@compiled
def _punctuation(characters: Int32s, post_lines: Ints, line_starts: Ints, kinds: Bytes) -> Int32s:
    """Own lines, questions, lines since the last one, exclamations, and the first and last character."""
    marks = np.zeros((6, len(post_lines) - 1), np.int32)
    for post in range(len(post_lines) - 1):
        lines = questions = exclamations = opener = closer = 0
        asked_at = -100
        for line in range(post_lines[post], post_lines[post + 1]):
            first, last = line_starts[line], line_starts[line + 1] - 1
            while kinds[line] <= LAST_OWN_KIND and last >= first and characters[last] <= SPACE:
                last -= 1
            if kinds[line] > LAST_OWN_KIND or last < first:
                continue
            lines += 1
            opener, closer = opener or int(characters[first]), int(characters[last])
            asked = 0
            for at in range(first, last + 1):
                ends_word = characters[at + 1] <= SPACE or characters[at + 1] > 127
                asked += (characters[at] == QUESTION_MARK) & ends_word
                exclamations += (characters[at] == EXCLAMATION_MARK) & ends_word
            questions, asked_at = questions + asked, lines if asked else asked_at
        marks[0, post], marks[1, post], marks[2, post] = lines, questions, min(lines - asked_at, 100)
        # All letters count as one character.
        marks[3, post], marks[4, post], marks[5, post] = exclamations, min(opener, 65), min(closer, 65)
    return marks
