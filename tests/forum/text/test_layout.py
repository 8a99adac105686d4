import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadseek.forum.batch import analyse
from threadseek.forum.post import Post
from threadseek.forum.text.line_kinds import NO_SOURCE, QUOTE
from threadseek.forum.thread import group_threads

QUESTION = "My printer drops the last page of every job.\nIt began after the firmware update on Monday."
ANSWER = "Turn off duplex mode and then restart the spooler service."


def batch_of(*bodies):
    return analyse(group_threads(Post("t", str(number), body) for number, body in enumerate(bodies)))


def read(*bodies):
    """The last post's lines (own, code, quote, foreign, attribution, signature), and its sources."""
    layout = batch_of(*bodies).layout
    lines = slice(layout.post_lines[-2], layout.post_lines[-1])
    sources = [source for source in layout.sources[lines].tolist() if source != NO_SOURCE]
    return "".join("ocqfas"[kind] for kind in layout.kinds[lines]), list(dict.fromkeys(sources))


@pytest.mark.parametrize("mark", ["> ", ">", " > ", "|> ", "| ", "＞", "Ann> ", ": "])
def test_every_style_of_mark_is_a_quotation(mark):
    assert read(QUESTION, f"{mark}My printer drops the last page of every job.\n{ANSWER}") == ("qo", [0])


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        ("> My printer drops the\n> last page of every\n> job. It began after\nOdd.", "qqqo"),
        ("> after the firmware update\nWhich version?", "qo"),
        ("> firmware\nWhich version?", "qo"),
        ("> My printer drops the last page of\nevery job.\n> It began after the firmware\nOdd.", "qqqo"),
        ("ann:\n\n> My printer drops the last page\n\nWhich model?", "aoqoo"),
        ("Ann Lee wrote:\n> My printer drops the last page\nWhich model?", "aqo"),
        ("Am 3.5.2021 um 10:02 schrieb Ann Lee:\n> My printer drops the last page\nWelcher?", "aqo"),
        ("About this part of it:\n> My printer drops the last page\nWhich model?", "oqo"),
        (
            f"Roll back.\n\nOn Mon, 3 May 2021 at 10:02, Ann Lee <\nann@example.org> wrote:\n{QUESTION}",
            "ooaaqq",
        ),
        (f"Roll back.\n-----Original Message-----\nFrom: Ann\nSent: Monday\n\n{QUESTION}", "oaaafqq"),
        (f"Roll back.\nFrom: Ann\nSent: Monday\nTo: list\nSubject: printer\n\n{QUESTION}", "oaaaafqq"),
        (f"On 3 May 2021 at 10:02, Ann wrote:\n{QUESTION}\n\n{ANSWER}", "aqqoo"),
    ],
    ids=[
        "rewrapped",
        "trimmed",
        "one word",
        "broken line",
        "name above",
        "wrote",
        "german",
        "own lead-in",
        "two-line attribution",
        "original message",
        "bare headers",
        "answer below unmarked text",
    ],
)
def test_quotations_lead_to_their_source(reply, kinds):
    assert read(QUESTION, reply) == (kinds, [0])


def test_nested_quotations_lead_to_whoever_first_wrote_the_words():
    second = f"> My printer drops the last page of every job.\n{ANSWER}"
    third = f">> My printer drops the last page of every job.\n> {ANSWER}\nThat did it."
    assert read(QUESTION, second, third) == ("qqo", [0, 1])


def test_an_answer_written_into_the_copied_message_is_own():
    first, second = QUESTION.split("\n")
    header = "See below.\n-----Original Message-----\nFrom: Ann\nSent: Monday"
    assert read(QUESTION, f"{header}\n{first}\n{ANSWER}\n{second}")[0] == "oaaaqoq"


def test_japanese_pointer_and_quotation():
    assert read(
        "印刷すると最後のページが消えます。", "▼ はなさん\n> 最後のページが消えます。\n直しました。"
    ) == ("aqo", [0])


def test_a_quotation_from_elsewhere_stays_foreign_when_quoted_again():
    manual = "The tray must be closed before you send a job to it."
    assert read(QUESTION, f"> {manual}\nIs it?") == ("fo", [])
    assert read(QUESTION, f"> {manual}\nIs it?", f">> {manual}\nYes.") == ("fo", [])


@pytest.mark.parametrize(
    "body",
    [
        "I ran this:\n> x <- c(1, 2)\n> mean(x)\n[1] 1.5",
        "This is what I wrote:\n> plot(x, y)",
        "Output:\n>>> import printer\n>>> printer.pages()\n3",
        ">>119\nSame here.",
        ">>1 that is not the way to do it",
        "Ann> did you try it with the tray closed?",
        "| model | pages |\n| A4 | 3 |",
        "Two things.\n--\nSet the cache to 10 and restart the server.",
        "Try\n--\nprinter.reset(hard=True)",
        "______________\nYou could also ask on the mailing list of the vendor.",
        "Sent from my laptop, the job comes out whole, but not from the phone.",
    ],
)
def test_own_words_that_look_like_something_else(body):
    assert set(read(QUESTION, body)[0]) == {"o"}


def test_running_suggested_code_is_not_quoting():
    assert read("Try\nmean(pages, trim = 0.1)", "> mean(pages, trim = 0.1)\n[1] 4")[0] == "oo"


def test_fenced_lines_are_code_whatever_they_hold():
    assert read(QUESTION, "```\n> My printer drops the last page\n-- \n```\nSee?")[0] == "cccco"


@pytest.mark.parametrize(
    "ending",
    [
        "-- \nBob Ray\nHead of the print room at the university",
        "--\nBob Ray\nbob@example.org",
        "______________\nhelp@example.org mailing list\nhttps://example.org/listinfo/help",
        "\t[[alternative HTML version deleted]]",
        "Sent from my iPhone",
    ],
)
def test_signatures_and_footers(ending):
    assert read(QUESTION, f"{ANSWER}\n{ending}")[0] == "o" + "s" * len(ending.split("\n"))


def test_a_signature_ends_where_the_quotation_begins():
    assert read(QUESTION, f"{ANSWER}\n-- \nBob\nAnn wrote:\n> My printer drops the last page")[0] == "ossaq"


PIECES = [
    *QUESTION.split("\n"),
    "> ",
    ">",
    "\n",
    "\n",
    "-- \n",
    "```",
    "Ann wrote:",
    "From: a@b\n",
    "_" * 12,
    "▼",
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), min_size=1, max_size=4))
def test_any_text_gets_a_kind_for_each_line_and_quotes_only_earlier_posts(bodies):
    layout = batch_of(*bodies).layout
    assert len(layout.kinds) == sum(body.count("\n") + 1 for body in bodies)
    assert ((layout.kinds == QUOTE) == (layout.sources != NO_SOURCE)).all()
    assert (layout.sources < layout.line_posts).all()
