"""Keep e-mail addresses out of the archive."""

import re
from hashlib import sha256

MASK = "…@…"

# Pipermail writes "ann at example.com", and some lists "@nn @end|ng |rom ex@mp|e.com".
ADDRESS = re.compile(
    r"(?<![\w.+@|-])[\w.+@|-]{1,64}?(?:@| at | @end\|ng \|rom | using )[\w@|-]{1,63}(?:\.[\w@|-]{1,63}){1,6}"
)
# Outside the places below, that pattern is also prose ("look at example.com") and code (fit@model.frame,
# git@example.com:tools), so there it takes a plain @ and a likely top-level domain.
PLAIN_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}+@(?:[\w-]{1,63}+\.){1,6}"
    r"(?:[a-z]{2}|com|org|net|edu|gov|mil|int|info|biz|dev|app|email|xyz|example|invalid|test)"
    r"(?![\w(/$-]|[.:][\w~/])",
    re.IGNORECASE,
)
ENCLOSED = re.compile(rf"(?<=<){ADDRESS.pattern}")
ATTRIBUTION = re.compile(
    r"^[> \t*]*(?:From|To|Cc|Bcc|Sender|Reply-To|Von|An|De|Para|À|E-?mail|Signed-off-by)\*? ?:"
    r"|^[> \t]*(?:On|At|In article|Am|Le|El|Quoting) .*\d"
    r"|\b(?:wrote|writes|said|schrieb|.?crit|escribi.?|escreveu|scritto|schreef|skrev)\b.{0,80}:\s*$",
    re.IGNORECASE,
)


def plain_address(address: str) -> str:
    return re.sub(" at | using ", "@", address.strip(" <>").lower())


def sender_id(address: str) -> str:
    return "u" + sha256(plain_address(address).encode(errors="replace")).hexdigest()[:12]


def mask_all(text: str) -> str:
    return ADDRESS.sub(MASK, text)


def mask_addresses(text: str, sender: str) -> str:
    """`sender` is the writer's own address, which is masked however it is spelled."""

    def mask_sender(found: re.Match[str]) -> str:
        return MASK if plain_address(found[0]) == sender else found[0]

    own_name = sender.partition("@")[0]
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if "." not in line or ("@" not in line and " at " not in line and " using " not in line):
            continue
        stands_alone = PLAIN_ADDRESS.fullmatch(plain_address(line.strip("> \t<;,")))
        if stands_alone or "mailto:" in line or ATTRIBUTION.search(line):
            line = mask_all(line)
        if "<" in line:
            line = ENCLOSED.sub(MASK, line)
        if "@" in line:
            line = PLAIN_ADDRESS.sub(MASK, line)
        lines[index] = ADDRESS.sub(mask_sender, line) if own_name in line.lower() else line
    return "\n".join(lines)
