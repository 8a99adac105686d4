"""Say in plain words why a reply is, or is not, a likely answer."""

import numpy as np

from threadseek.forum.arrays.jit import Bools, Ints
from threadseek.qa.prediction import Prediction
from threadseek.qa.verdicts import NO_POST

LIKELY, SURE = 0.5, 0.7
REGULAR_THREADS = 20


def explain(prediction: Prediction, accepted: Bools, eligible: Bools, confirmations: Ints) -> list[str]:
    """The strongest finding about each reply, and for an answer one more fact."""
    roles, features = prediction.evidence.roles, prediction.features
    confirmed = confirmations != NO_POST
    grateful = np.maximum(
        *(features[f"{to}.thanks"] + features[f"{to}.confirms"] for to in ("reaction", "naming"))
    )
    findings = {
        "The forum marks it as the solution": accepted,
        "The asker seems to confirm that it worked": confirmed & roles.by_asker[confirmations],
        "Another member seems to confirm that it works": confirmed,
        "The asker reports how they solved it": eligible & roles.by_asker,
        "The asker thanked its author": eligible & (grateful > SURE) & features["legible"],
        "It suggests an answer, but the asker had more to ask": eligible
        & (features["reaction.follows_up"] > LIKELY),
        "It suggests an answer": eligible | (features["answers"] > LIKELY),
        "It asks for more details": features["asks_back"] > LIKELY,
        "It reports the same problem or asks another question": (features["me_too"] > LIKELY)
        & features["legible"],
        "It is the asker's thanks": (features["thanks"] + features["confirms"] > LIKELY)
        & features["legible"],
        "It is the asker's follow-up": roles.by_asker,
        "It does not read as an answer": roles.is_reply,
    }
    details = {
        "; it includes code": features["code"] > 0,
        "; it gives a link": features["links"] > 0,
        "; its author often helps others here": ~roles.by_asker
        & (features["author.joined"] > np.log(REGULAR_THREADS)),
        "": roles.is_reply,
    }
    finding = np.argmax(list(findings.values()), axis=0)
    detail = np.where(eligible & ~accepted, np.argmax(list(details.values()), axis=0), len(details) - 1)
    wordings = np.array([[f"{first}{second}." for second in details] for first in findings], object)
    reasons: list[str] = np.where(roles.is_reply, wordings[finding, detail], "").tolist()
    return reasons
