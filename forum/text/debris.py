"""What a forum's page leaves in text that was copied from it: captions of pictures, and names of emoji."""

import re
from functools import cache

# Discourse's caption runs a file's name into its measures: "image1650×435 39.9 KB".
_MEASURES = re.compile(r"×\d{1,5} \d{1,4}(?:[.,]\d{1,2})? (?:[KMG]B|[KM]o|Bytes)[ \t\r]*$", re.MULTILINE)
_SENTENCE = re.compile(r"\b(?:[a-z]+,? ){3}\d{1,5}\Z")  # "the file is only 512×512 1.2 MB"
MAX_CAPTION_CHARACTERS = 200
# Markdown that was not rendered, and what mail programs put in a picture's place.
PICTURE = re.compile(
    r"!\[[^\[\]\n]{0,200}\]\([^()\s]{1,2000}\)"
    r"|(?<![\w\])])\[(?:image(?:: [^\[\]\n]{1,200})?|cid:[^\[\]\s]{1,200})\](?:\([^()\s]{1,2000}\))?"
)
_NAME = r"[a-z0-9_+-]{1,40}:(?:t[2-6]:)?"  # with its skin tone
# Not a part of std::x::y, 10:100:1 or a[:x:]. Only a longer name may follow a word without a space.
SHORTCODE = re.compile(rf":(?<![:\[/]:)(?:(?<!\w:)|(?=[a-z_]{{4}})){_NAME}(?::{_NAME}){{0,50}}(?![\w:\]/])")
_ONE_SHORTCODE = re.compile(r":([a-z0-9_+-]+):(?:t[2-6]:)?")
# Discourse's and Slack's names that the library lacks.
_OTHER_NAMES = {
    "slight_smile": "🙂",
    "slight_frown": "🙁",
    "upside_down": "🙃",
    "simple_smile": "🙂",
    "hugging": "🤗",
    "fingers_crossed": "🤞",
    "crazy_face": "🤪",
    "nerd": "🤓",
    "rolling_eyes": "🙄",
    "head_bandage": "🤕",
    "frowning2": "☹️",
}


def without_debris(text: str) -> str:
    """The text as a snippet shows it: no captions or placeholders of pictures, and emoji for their names.

    Every line keeps its place, so the kinds of a post's lines still apply.
    """
    if "×" in text and _MEASURES.search(text):
        text = "\n".join("" if is_caption(line) else line for line in text.split("\n"))
    if "![" in text or "[image" in text or "[cid:" in text:
        text = PICTURE.sub("", text)
    return with_emoji(text)


def is_caption(line: str) -> bool:
    measures = _MEASURES.search(line) if "×" in line and len(line) <= MAX_CAPTION_CHARACTERS else None
    if not measures:
        return False
    name = line[: measures.start()]
    return name[-1:].isdigit() and not _SENTENCE.search(name)


def with_emoji(text: str) -> str:
    return SHORTCODE.sub(
        lambda run: _ONE_SHORTCODE.sub(lambda code: _emoji(code[1]) or code[0], run[0]), text
    )


def _emoji(name: str) -> str | None:
    return _OTHER_NAMES.get(name) or _library_names().get(f":{name}:")


@cache
def _library_names() -> dict[str, str]:
    """The library's own look-up runs through all its emoji for each name, and most names asked are none."""
    import emoji

    qualified = emoji.STATUS["fully_qualified"]
    known = [(sign, facts) for sign, facts in emoji.EMOJI_DATA.items() if facts["status"] <= qualified]
    names = {facts["en"]: sign for sign, facts in reversed(known)}
    return names | {alias: sign for sign, facts in reversed(known) for alias in facts.get("alias", ())}
