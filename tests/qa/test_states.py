"""What the shipped model makes of short, clear threads."""

import pytest

from tests.qa.forums import judge, thread
from threadseek.forum.thread import NO_POST
from threadseek.qa.verdicts import STATE_NAMES

ADVICE = "bob: Open the device manager, remove the scanner and plug it into another USB port."


def outcome(*replies, **options):
    verdicts = judge(thread(*replies, **options))
    return STATE_NAMES[verdicts.states[0]], verdicts.shown[0]


@pytest.mark.parametrize(
    "thanks", ["thanks, that worked", "That fixed it, thank you!", "Great, it works now."]
)
def test_a_confirmed_instruction_is_probably_solved(thanks):
    verdicts = judge(thread("cy: Same problem here.", ADVICE, f"ann: {thanks}"))
    assert STATE_NAMES[verdicts.states[0]] == "probably solved"
    assert (verdicts.shown[0], verdicts.ranks[2]) == (2, 1)
    assert verdicts.confirmations.tolist() == [NO_POST, NO_POST, 3, NO_POST]
    assert verdicts.probabilities[2] > 0.6 > 0.2 > verdicts.probabilities[1]
    assert verdicts.reasons[2] == f"The asker confirms it: “{thanks}”"


@pytest.mark.parametrize(
    "reaction",
    [
        "Thanks, I will try that tomorrow.",
        "Thank you!",
        "Thanks, I hope that fixes it.",
        "Has that worked for you?",
    ],
)
def test_thanks_and_hopes_confirm_nothing(reaction):
    assert outcome(ADVICE, f"ann: {reaction}") == ("answered", 1)


@pytest.mark.parametrize(
    "reaction",
    [
        "Thanks, but it is still broken.",
        "That didn't work either.",
        "Thank you both! Sadly neither of these did the trick.",
    ],
)
def test_advice_that_failed_leaves_the_question_open(reaction):
    verdicts = judge(thread(ADVICE, f"ann: {reaction}"))
    assert (STATE_NAMES[verdicts.states[0]], verdicts.shown[0]) == ("unanswered", NO_POST)
    assert verdicts.probabilities[1] < 0.4
    assert "but the asker replied: “" in verdicts.reasons[1]


def test_a_confirmed_question_back_is_the_answer():
    assert outcome("bob: Is the cable in the blue port?", "ann: That fixed it, thanks!") == (
        "probably solved",
        1,
    )


def test_a_confirmation_goes_to_the_member_it_names():
    replies = (ADVICE, "cyrus: Install the new driver.", "ann: Thanks bob, that worked!")
    verdicts = judge(thread(*replies, parents=[0, 0, 0]))
    assert (verdicts.shown[0], verdicts.confirmations.tolist()) == (1, [NO_POST, 3, NO_POST, NO_POST])


def test_the_confirmed_answer_is_shown_though_the_asker_asks_more():
    replies = (
        ADVICE,
        "cyrus: You can also install the new driver from the support page.",
        "ann: Thanks cyrus, this works for me. Do you know how I can save the scans as PDF?",
        "cyrus: Choose PDF in the format menu.",
        "ann: Thanks, that worked!",
    )
    verdicts = judge(thread(*replies, parents=[0, 0, 2, 3, 4]))
    assert verdicts.shown[0] != 1
    assert verdicts.confirmations[2] == 3


def test_a_later_members_question_has_its_own_answer():
    later = (
        "dan: I have a similar problem. My printer is not found over the network. How can I add it?",
        "eve: Add the printer by its IP address in the settings, then restart the spooler.",
        "dan: That worked, thanks!",
    )
    verdicts = judge(thread(ADVICE, "ann: Thanks, I will try that.", *later, parents=[0, 1, 0, 3, 4]))
    assert verdicts.questions.tolist() == [0, 0, 0, 3, 3, 3]
    assert verdicts.answers.tolist() == [1, NO_POST, NO_POST, 4, NO_POST, NO_POST]
    assert verdicts.exchange_probabilities[4] > 0.6 > verdicts.probabilities[4]
    assert (verdicts.confirmations[4], STATE_NAMES[verdicts.states[0]]) == (5, "answered")


def test_the_advice_that_worked_beats_the_one_that_failed():
    replies = (ADVICE, "ann: Thanks, but still broken.", "cy: Install the new driver from the support page.")
    assert outcome(*replies, "ann: That fixed it, thanks!") == ("probably solved", 3)


@pytest.mark.parametrize(
    "replies",
    [
        [],
        ["bob: me too"],
        ["bob: +1", "cy: Same here, any update?"],
        [
            "bob: I have the same problem with my scanner.",
            "ann: Anyone?",
            "cy: Did you ever find a solution?",
        ],
        ["bob: Which model do you have?", "ann: The small white one."],
        ["bob: "],
    ],
)
def test_no_answer_is_shown_rather_than_a_me_too(replies):
    assert outcome(*replies) == ("unanswered", NO_POST)


def test_the_askers_own_fix_is_the_answer():
    assert outcome("bob: Me too.", "ann: Fixed it by turning off the power saving.") == ("probably solved", 2)


@pytest.mark.parametrize(
    "fix",
    [
        "I tried a different socket and the error disappeared.",
        "I tried removing the hub and the problem is gone.",
        "Changing the user account resolved the issue.",
    ],
)
def test_the_askers_own_fix_counts_after_advice_that_failed(fix):
    verdicts = judge(
        thread(ADVICE, "ann: The problem persists.", "bob: Can you post the log?", f"ann: {fix}")
    )
    assert (STATE_NAMES[verdicts.states[0]], verdicts.shown[0]) == ("probably solved", 4)
    assert verdicts.reasons[4] == f"The asker reports that it is solved: “{fix}”"


@pytest.mark.parametrize("report", ["It works on my other computer.", "It worked before I moved house."])
def test_working_elsewhere_solves_nothing(report):
    assert outcome("bob: Does it happen everywhere?", f"ann: {report}") == ("unanswered", NO_POST)


def test_a_confirmation_counts_without_authors():
    assert outcome(ADVICE.removeprefix("bob"), ": Thanks, that worked!", asker="") == ("probably solved", 1)


def test_only_the_source_can_call_a_thread_solved():
    verdicts = judge(thread(ADVICE, "cy: lol", "ann: Thanks, that worked!", accepted=2))
    assert (STATE_NAMES[verdicts.states[0]], verdicts.shown[0], verdicts.ranks[2]) == ("solved", 2, 1)
    assert verdicts.reasons[2] == "The forum marks it as the solution."
    assert outcome(ADVICE, title="[SOLVED] Scanner not detected") == ("probably solved", 1)
    assert outcome(ADVICE, title="Not solved: scanner not detected") == ("answered", 1)
    assert outcome(ADVICE, accepted=0) == ("answered", 1)


def test_an_announcement_has_no_answer():
    news = {"title": "Version 5 released", "question": "We are happy to announce version 5, with dark mode."}
    assert outcome("bob: Great work, congratulations!", **news) == ("discussion", NO_POST)


def test_quoted_thanks_are_not_the_askers():
    assert outcome(ADVICE, "ann: > Thanks, that worked!\nStill broken for me.")[0] == "unanswered"
    verdicts = judge(
        thread("bob: It works now for most. Update the driver.", "ann: > It works now for most.\nHow?")
    )
    assert verdicts.confirmations[1] == NO_POST


def test_japanese():
    asked = {"title": "印刷できません", "question": "更新してから印刷できません。どうすればいいでしょうか？"}
    advice, thanks = (
        "bob: ドライバを再インストールしてください。",
        "ann: できました。ありがとうございました。",
    )
    assert outcome(advice, thanks, **asked) == ("probably solved", 1)
    assert outcome("bob: 私も同じです。", **asked) == ("unanswered", NO_POST)


def test_an_unknown_language_is_ranked_but_never_called_solved():
    asked = {
        "title": "Drucker offline",
        "question": "Mein Drucker wird nicht mehr erkannt. Wie kann ich drucken?",
    }
    advice = "bob: Starte den Druckerspooler neu und füge den Drucker dann noch einmal hinzu."
    assert outcome(advice, "ann: Danke, leider geht es nicht.", **asked) == ("answered", 1)
