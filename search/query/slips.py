"""How likely a typist is to write one word for another."""

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
ALIKE = ("aeiouy", "cksz", "st", "dt", "fv", "mn", "gj")  # by ear
# Relative to one letter left out. There are many more ways to add or change a letter than to drop one.
SWAPPED, DOUBLED, CLOSE, ANY_LETTER, AT_THE_START, SECOND_SLIP = 1.0, 0.7, 0.3, 0.1, 0.5, 0.05

_KEYS = {
    letter: (row, place + row / 2) for row, keys in enumerate(KEYBOARD) for place, letter in enumerate(keys)
}


def likelihood(typed: str, meant: str) -> float:
    """The two differ by one slip or two."""
    start = next(
        (at for at, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b),
        min(len(typed), len(meant)),
    )
    got, wanted = typed[start:], meant[start:]
    if got == wanted[1:]:
        kind = 1.0
    elif got[1:] == wanted:
        beside = typed[max(start - 1, 0) : start] + got[1:2]
        kind = (
            DOUBLED
            if got[0] in beside
            else CLOSE
            if any(_adjacent(got[0], b) for b in beside)
            else ANY_LETTER
        )
    elif got[1:] == wanted[1:]:
        alike = any(got[0] in group and wanted[0] in group for group in ALIKE)
        kind = CLOSE if alike or _adjacent(got[0], wanted[0]) else ANY_LETTER
    elif got[:2] == wanted[1::-1] and got[2:] == wanted[2:]:
        kind = SWAPPED
    else:
        kind = SECOND_SLIP * ANY_LETTER
    return kind if start else kind * AT_THE_START


def _adjacent(one: str, other: str) -> bool:
    return (
        one in _KEYS
        and other in _KEYS
        and all(abs(a - b) <= 1 for a, b in zip(_KEYS[one], _KEYS[other], strict=True))
    )
