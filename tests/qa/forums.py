"""Small made-up forums, and the answer model applied to them."""

from random import Random

from threadseek.forum.batch import analyse
from threadseek.forum.post import Post
from threadseek.forum.thread import Thread
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.model import load_answer_model
from threadseek.qa.rank import rank_answers
from threadseek.recon.model import load_reply_model
from threadseek.recon.reconstruct import reconstruct

TITLE, QUESTION = "Scanner not detected", "My scanner is not detected since Monday. How do I get it back?"


def thread(*replies, key="t", title=TITLE, question=QUESTION, asker="ann", accepted=None, parents=None):
    """Each reply is "author: text", where an empty author is anonymous. Post n has the id `key`.n."""
    written = [(asker, question), *(reply.split(": ", 1) for reply in replies)]
    return Thread.from_posts(
        [
            Post(
                key,
                f"{key}.{place}",
                body,
                title=None if place else title,
                author_name=author or None,
                created_at=f"2024-03-01T{8 + place // 3600:02}:{place // 60 % 60:02}:{place % 60:02}",
                parent_id=f"{key}.{parents[place - 1]}" if parents and place else None,
                accepted=place == accepted,
            )
            for place, (author, body) in enumerate(written)
        ]
    )


def judge(*threads, method="default", model=None, authors=None):
    batch = analyse(threads)
    trees = reconstruct(batch, load_reply_model())
    return rank_answers(
        batch, trees, authors or AuthorRecords.count(batch), model or load_answer_model(), method
    )


def marked_forum(threads, telltale=True, seed=0):
    """Gibberish threads with one accepted reply each. Only the `telltale` word, if any, gives it away."""
    random = Random(seed)
    words = ["".join(random.choices("bdfgklmnprtvz", k=3)) + "ok" for _ in range(40)]

    def text(last):
        return " ".join([*random.choices(words, k=9), last])

    forum = []
    for number in range(threads):
        accepted = random.randint(1, 4)
        replies = [
            f"user{random.randrange(60)}: {text('zorblat' if telltale and place == accepted else words[0])}"
            for place in range(1, 5)
        ]
        forum.append(
            thread(
                *replies,
                key=f"t{number}",
                title=text("?"),
                question=text("?"),
                asker=f"asker{number}",
                accepted=accepted,
            )
        )
    return forum
