"""Say in plain words why a reply is, or is not, a likely answer."""

import numpy as np

from threadseek.forum.arrays.jit import Bools, Ints
from threadseek.forum.thread import NO_POST
from threadseek.qa.features.outcomes import FAILED, FIXED, FOUND, PARTLY, WORKED
from threadseek.qa.features.replies import of_post
from threadseek.qa.prediction import Prediction

LIKELY, SURE = 0.5, 0.7
REGULAR_THREADS = 20
SUCCESS = (WORKED, FOUND, FIXED, PARTLY)


def explain(
    prediction: Prediction, accepted: Bools, eligible: Bools, settles: Bools, confirmations: Ints
) -> list[str]:
    """The strongest finding about each reply, with the words that it rests on, or else one more fact."""
    turns, features, reactions = (
        prediction.evidence.turns,
        prediction.features,
        prediction.reception.reactions,
    )
    posts, legible = np.arange(len(turns)), features["legible"]
    confirmed, offers = confirmations != NO_POST, eligible | (features["answers"] > LIKELY)
    grateful = np.maximum(*(features[f"{to}.thanks"] for to in ("reaction", "naming"))) > SURE
    by_asker, own = of_post(turns.by_asker, confirmations) > 0, eligible & settles
    failed = offers & ~turns.by_asker & (features["reaction.says.failed"] > 0)
    settled = turns.next_of(settles)
    quoting = {
        "The asker confirms it": (by_asker, confirmations, SUCCESS),
        "Another member confirms it": (confirmed, confirmations, SUCCESS),
        "The asker reports that it is solved": (own & turns.by_asker, posts, SUCCESS),
        "Its author reports a fix": (own, posts, SUCCESS),
        "It suggests an answer, but the asker replied": (failed, reactions, (FAILED,)),
        "It suggests an answer, and a later reply says": (eligible & ~turns.by_asker, settled, SUCCESS),
    }
    findings = {
        "The forum marks it as the solution": accepted,
        "The asker's reply reads as a confirmation": by_asker,
        "Another member's reply reads as a confirmation": confirmed,
        "It reads as the asker's own solution": eligible & turns.by_asker,
        "The asker thanked its author": eligible & grateful & legible,
        "It suggests an answer, and the asker followed up": eligible
        & (features["reaction.follows_up"] > LIKELY),
        "It suggests an answer": offers,
        "It asks for more details": features["asks_back"] > LIKELY,
        "It reports the same problem or asks another question": (features["me_too"] > LIKELY) & legible,
        "It is the asker's thanks": (features["thanks"] + features["confirms"] > LIKELY) & legible,
        "It is the asker's follow-up": turns.by_asker,
        "It does not read as an answer": turns.is_reply,
    }
    details = {
        "; it includes code": features["code"] > 0,
        "; it gives a link": features["links"] > 0,
        "; its author often helps others here": ~turns.by_asker
        & (features["author.joined"] > np.log(REGULAR_THREADS)),
        "": turns.is_reply,
    }
    finding = np.argmax(list(findings.values()), axis=0)
    detail = np.where(eligible & ~accepted, np.argmax(list(details.values()), axis=0), len(details) - 1)
    wordings = np.array([[f"{first}{second}." for second in details] for first in findings], object)
    reasons: list[str] = np.where(turns.is_reply, wordings[finding, detail], "").tolist()
    sentences, unexplained = prediction.evidence.outcomes.sentences, ~accepted
    for wording, (applies, sources, outcomes) in quoting.items():
        for post in np.flatnonzero(applies & unexplained).tolist():
            if said := next(filter(None, (sentences.get((sources[post], kind)) for kind in outcomes)), ""):
                reasons[post] = f"{wording}: “{said}”"
        unexplained = unexplained & ~applies
    return reasons
