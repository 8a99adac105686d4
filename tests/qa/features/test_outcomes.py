import pytest

from tests.qa.forums import thread
from threadseek.forum.batch import analyse
from threadseek.forum.structure import Turns
from threadseek.qa.features.outcomes import OUTCOME_NAMES, Outcomes


def read(body):
    batch = analyse([thread(f"ann: {body}")])
    outcomes = Outcomes.read(batch, Turns.of(batch))
    return {
        OUTCOME_NAMES[kind]: said for (_, kind), said in outcomes.sentences.items() if outcomes.said[1, kind]
    }


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("Hello Bob. That did the trick! Bye.", dict.fromkeys(["worked", "solved"], "That did the trick!")),
        ("Neither did the trick.", {"failed": "Neither did the trick."}),
        ("The new cable does not\nwork for me.", {"failed": "The new cable does not work for me."}),
        ("It didn’t help. A restart solved it.", dict.fromkeys(["worked", "solved"], "A restart solved it.")),
        ("It worked once, but not today.", {"partly": "It worked once, but not today."}),
        ("Thanks, it works.", {"worked": "Thanks, it works."}),
        ("It works on my laptop.", {"partly": "It works on my laptop."}),
        ("Now it is not working.", {"failed": "Now it is not working."}),
        ("I have no solution yet.", {"failed": "I have no solution yet."}),
        ("That should work perfectly.", {}),
        ("It worked before the update.", {}),
        ("I figured it out.", {"found": "I figured it out."}),
        ("This is fixed in version 2.", {"fixed": "This is fixed in version 2."}),
        ("I will tell you if it worked.", {}),
        ("If it does not work, I will buy another.", {}),
        ("Has anyone solved this?", {}),
        ("> It worked.\nGood for you.\n```\n# it works now\n```", {}),
    ],
)
def test_outcomes_follow_negation_and_mood(body, said):
    assert read(body) == said
