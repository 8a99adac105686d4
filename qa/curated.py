"""Where the forum's owner has set or cleared a thread's answer, the model's guesses give way."""

from threadseek.forum.batch import Batch
from threadseek.forum.thread import NO_POST
from threadseek.qa.verdicts import DISCUSSION, SOLVED, UNANSWERED, Verdicts

CHOSEN = "The forum's owner chose it."


def overrule(batch: Batch, verdicts: Verdicts) -> None:
    """The chosen post is the thread's only accepted one, so it is already ranked first."""
    starts = batch.thread_posts.tolist()
    for row, thread in enumerate(batch.threads):
        if not thread.curated:
            continue
        posts = range(starts[row], starts[row + 1])
        chosen = next((at for at in posts if batch.posts[at].accepted), NO_POST)
        for at in posts:
            verdicts.probabilities[at], verdicts.reasons[at] = (1, CHOSEN) if at == chosen else (0, "")
            if at == chosen or verdicts.questions[at] == starts[row]:
                verdicts.questions[at], verdicts.exchange_probabilities[at] = starts[row], at == chosen
            verdicts.answers[at] = NO_POST
            if at != chosen:
                verdicts.confirmations[at] = NO_POST
        verdicts.shown[row] = verdicts.answers[starts[row]] = chosen
        if chosen != NO_POST:
            verdicts.states[row] = SOLVED
        elif verdicts.states[row] != DISCUSSION:
            verdicts.states[row] = UNANSWERED
