"""What a reply says outright of how things went: it worked, it failed, the cause was found, it is fixed.

Learned phrases blur tense and negation, and cannot be quoted. These patterns are English only. They are
evidence for the model, which weighs them by who wrote them and where.
"""

import re
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Ints
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.cues import Cues
from threadseek.forum.text.line_kinds import OWN

OUTCOME_NAMES = ("worked", "found", "fixed", "partly", "failed", "solved")
WORKED, FOUND, FIXED, PARTLY, FAILED, SOLVED = range(6)  # SOLVED is the surest kind of WORKED
_NOT = r"(?:not|never|neither|nor|none|nothing|no|cannot|unable|\w+n't|(?:do|does|did|ca|is|wo)nt)"
_PROBLEM = r"(?:error|problem|issue|crash|bug)s?"
# PARTLY is success that may be of some other step, as in "it works on my laptop".
_PATTERNS = {
    WORKED: rf"""(?:^|that |this |it |now |everything )work'?s|worked(?! (?:before|through))|cured
        |solve[ds]|resolve[ds]|back to normal|(?:builds|runs|loads|opens|compiles|starts) (?:\w+ )?now
        |work(?:s|ing)? (?:\w+ )?(?:now|great|perfect\w*|like a charm|for me|as (?:expected|intended))
        |work(?:s|ing)? beautifully|(?:now|finally) (?:(?!no)\w+ ){{0,2}}work(?:s|ing)
        |(?:it's|it is|its) working|seems? to (?:be )?work\w*
        |(?:did|does) (?:work|the (?:trick|job))|(?:got|have|made?) (?:it|this|that) (?:to )?work\w*
        |fixe[sd] (?:it|the|my|this|that)|that was (?:it|the (?:{_PROBLEM}|solution))|(?<!\d )succeed(?:ed)?$
        |(?:was|is) perfect|(?:all|everything) (?:is )?(?:good|fine|ok\w*) now|got it (?:done|running|going)
        |(?:exactly|just) what i|{_PROBLEM} (?:is |are |has )?(?:gone|went away|disappeared)""",
    FOUND: rf"""figured (?:it |this |that )?out|never ?mind|my mistake|the culprit
        |(?:found|discovered) (?:it|(?:the|a|my) (?:\w+ )?(?:solution|answer|fix|{_PROBLEM}|cause|reason|way))
        |(?:found|used|implemented) (?:\w+ ){{1,2}}workaround|all i had to do|i (?:have )?achieved
        |(?:managed|able) to (?:solve|resolve|fix)
        |the (?:{_PROBLEM}|solution|cause) was|turn(?:s|ed) out|i ended up
        |(?:solved|fixed) (?:\w+ ){{0,2}}by""",
    FIXED: r"""(?:^|i |we |'ve |have |is |was |been |now |it's |just )(?:fixed|merged(?! into an| with))
        |should (?:now )?be (?:\w+ )?fixed|will be fixed in|^committed|fix (?:is|will be) (?:available|in)
        |(?:pushed|submitted|committed) (?:a|the) fix
        |(?:i've|i have|has been|have been) (?:now |just )?(?:implemented|added|integrated|committed)""",
    PARTLY: r"""work(?:s|ing) (?:fine|well|correctly|properly|nicely|again)|works|managed to|successfully
        |(?:was|am|'m|now|been|is) able to|no longer|you (?:were|are) (?:\w+ )?right|helped""",
    FAILED: rf"""{_NOT} (?:\w+ ){{0,4}}?(?:work|help|fix|solv|resolv|succe|trick|solution)\w*|without success
        |still (?:\w+ ){{0,2}}?(?:{_NOT}|same|broken|there|stuck|(?:get|fail|crash|fac|occur|happen|hav)\w*)
        |same (?:{_PROBLEM}|results?|behavio\w+)|no (?:luck|avail|dice|change|effect|difference)
        |nothing (?:changed|happens)|{_PROBLEM} (?:still )?(?:remains|persists)""",
}
_ALTERNATIVES = re.sub(r"\n +", "", "|".join(f"({pattern})" for pattern in _PATTERNS.values()))
_OUTCOME = re.compile(rf"\b(?=[\w'])(?:{_ALTERNATIVES})\b")
# Success that is denied, wished for or supposed is none, and a supposed failure is none either.
_SUPPOSED = re.compile(r"\b(?:if|whether|unless|until|hop\w+|how|why|when|in case|as long as|wish|thought)\b")
_DOUBTED = re.compile(
    rf"\b(?:{_NOT}|will|\w+'ll|would|should|almost|(?:could|can|to) be|might|may|maybe|likely|only)\b"
)
# "It works" may be said of anything. With one of these it is nearly always said of the problem: SOLVED.
_CONCLUSIVE = re.compile(r"solve|fixe|cured|trick|that w|gone|went away|disappeared|normal|\bnow\b|finally")
# "It works in Windows" and "it works if I paste it" tell where the problem does not occur.
_CONDITIONED = re.compile(r"(?:\w+ ){0,2}(?:if|when|in|on|within|without|outside|only)\b")
_CLAUSE = re.compile(r"[,;:(]| - | (?=but |however)| and | so ")
_SENTENCE_END = re.compile(r"[.!?]+(?=\s|[A-Z])|\n(?=[A-Z>`\n])")
_LAST_END = re.compile(rf"(?s:.*)(?:{_SENTENCE_END.pattern})")
# Only sentences with one of these are read, which keeps the stage quick. Few are telling in others' posts.
ANYONE, ASKER = 1, 2
_TELLING = Cues({
    ANYONE: "worked, fixed, merged, solved, resolved, implemented, committed, integrated, pushed, ve added",
    ASKER: """trick, was perfect, is perfect, fine now, good now, ended up, no longer, the job, succeed,
        successfully, success, gone, disappeared, went away, exactly what, just what, figured, never mind,
        nevermind, my mistake, no solution, workaround, found it, found the, found a, found my, discovered,
        solution was, cause was, problem was, issue was, error was, that was, turns out, managed to, able to,
        are right, were right, not help, didn't help, doesn't help, still, same error, same problem,
        same issue, same result, same behavior, no luck, no avail, no dice, no change, no effect,
        no difference, nothing, neither, none of, remains, persists, cured, to normal, builds now, runs now,
        loads now, opens now, compiles now, starts now, culprit, all i, achieved, helped""",
})  # fmt: skip
REACH = 200  # characters on either side of such a word
MOST_SENTENCES = 12  # of a post; what follows is a log or an essay


@dataclass(slots=True)
class Outcomes:
    said: Bools  # [posts, OUTCOME_NAMES]
    sentences: dict[tuple[int, int], str]  # by post and outcome, the first that says so

    @property
    def failure(self) -> Bools:
        """[posts] whether it tells of a failure, and of no success."""
        return np.asarray(self.said[:, FAILED] & ~self.said[:, WORKED] & ~self.said[:, FOUND])

    @property
    def success(self) -> Bools:
        """[posts] whether it tells that the problem is solved, and of no failure after that."""
        return np.asarray(self.said[:, SOLVED] & ~self.said[:, FAILED])

    @classmethod
    def read(cls, batch: Batch, turns: Turns) -> "Outcomes":
        outcomes = cls(np.zeros((len(turns), len(OUTCOME_NAMES)), bool), {})
        text, read_to, previous, count = batch.bodies.text, 0, 0, 0
        for post, at, first, last in _telling_words(batch, turns).tolist():
            if at < read_to:
                continue
            count, previous = (count + 1 if post == previous else 0), post
            if count >= MOST_SENTENCES:
                continue
            start = max(first, at - REACH, read_to)
            if before := _LAST_END.match(text, start, at + 1):
                start = before.end()
            end = _SENTENCE_END.search(text, at, last := min(last, at + REACH))
            read_to = end.end() if end else last
            sentence = " ".join(text[start:read_to].split())
            for outcome in () if sentence.startswith(">") else outcomes_in(sentence):
                outcomes.said[post, FAILED] &= outcome not in (WORKED, FOUND)  # the later word stands
                outcomes.said[post, outcome] = True
                outcomes.sentences.setdefault(
                    (post, outcome), sentence if end or last < at + REACH else f"{sentence}…"
                )
        return outcomes


def outcomes_in(sentence: str) -> list[int]:
    found: list[int] = []
    clauses = _CLAUSE.split(sentence.lower().replace("’", "'"))
    denied = False  # "neither" reaches past commas and brackets
    for clause in map(str.strip, clauses[:-1] if sentence.endswith("?") else clauses):
        contrast = clause.startswith(("but ", "however"))
        denied = (denied and not contrast) or "neither " in clause or "none of " in clause
        if contrast:
            found = [FAILED if outcome == FAILED else PARTLY for outcome in found]
        if match := _OUTCOME.search(clause):
            outcome = FAILED if denied else (match.lastindex or 1) - 1
            if outcome == WORKED and "works" in match[0] and "now" not in clause:
                outcome = PARTLY if _CONDITIONED.match(clause, match.end() + 1) else WORKED
            doubted = outcome != FAILED and _DOUBTED.search(clause, 0, match.start())
            if not doubted and not _SUPPOSED.search(clause, 0, match.start()):
                found += [outcome, SOLVED] if outcome == WORKED and _CONCLUSIVE.search(clause) else [outcome]
    return found


def _telling_words(batch: Batch, turns: Turns) -> Ints:
    """[words, 4] each one's post and offset, and the offsets between which its run of own lines lies."""
    layout, bodies = batch.layout, batch.bodies
    places = np.arange(len(bodies.terms))
    cues = _TELLING.find(bodies.terms, places, np.minimum(places + 2, len(places)), batch.language)[1]
    tokens = np.flatnonzero(cues)
    lines = layout.line_tokens.searchsorted(tokens, "right") - 1
    posts = layout.post_lines.searchsorted(lines, "right") - 1
    finite = np.isin(bodies.characters[bodies.ends[tokens] - 1], list(b"dsx"))  # not "should work"
    telling = (turns.by_asker | turns.anonymous)[posts] | ((cues[tokens] & ANYONE > 0) & finite)
    kept = telling & turns.is_reply[posts] & (layout.kinds[lines] == OWN)
    breaks = np.union1d(np.flatnonzero(np.diff(layout.kinds)) + 1, layout.post_lines)
    runs = breaks.searchsorted(lines[kept], "right")
    bounds = layout.line_starts[breaks[runs - 1]], layout.line_starts[breaks[runs]]
    return np.column_stack((posts[kept], bodies.starts[tokens[kept]], *bounds))
