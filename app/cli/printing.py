"""Results for a terminal. Posts' text loses its control characters, so it cannot steer the terminal."""

import re
import shutil
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from threadseek.forum.archive.summary import counted

if TYPE_CHECKING:
    from threadseek.indexer.schema.documents import PostDocument, ThreadDocument
    from threadseek.search.results import Answer, Answers, Hit, Results, Span

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
MARK, END_MARK = "\x02", "\x03"
WIDEST, DEEPEST, TOP_ANSWERS = 110, 12, 3


def print_results(results: "Results", unit: str, offset: int) -> None:
    for note in results.notes:
        _say(note)
    _print_correction(results.corrected)
    if results.did_you_mean and results.did_you_mean != results.corrected:
        _say(f"Did you mean: {results.did_you_mean}")
    if not results.hits:
        _say("Nothing found.")
    else:
        least = "" if results.total_is_exact else "At least "
        _say(f"{least}{counted(results.total, unit)} matched.", dim=True)
    if results.answer:
        _print_answer(results.answer, "Answer:")
    first_looser = next((hit for hit in results.hits if hit.looser), None)
    for rank, hit in enumerate(results.hits, offset + 1):
        if hit is first_looser:
            click.echo()
            _say("Looser results:", bold=True)
        _print_hit(hit, f"{rank}.", results.dated_by)
        if hit.by_meaning:
            _say("Found by its meaning: it has none of your words.", 4, dim=True)
        elif hit.missing:
            _say(f"Missing: {', '.join(hit.missing)}", 4, dim=True)
        if hit.explanation is not None:
            shares = ", ".join(f"{name} {share:+.2f}" for name, share in hit.explanation.items())
            _say(f"Score {hit.score:.2f} = {shares}", 4, dim=True)


def print_answers(answers: "Answers") -> None:
    _print_correction(answers.corrected)
    for thread in answers.pinned_threads:
        _say(f"Pinned by the forum's owner: {thread.title} (thread {thread.thread_id})")
    if answers.message:
        _say(answers.message + " These threads come nearest:" * bool(answers.nearest))
    for thread in answers.nearest:
        _say(f"{thread.title} (thread {thread.thread_id})", 4)
    for rank, answer in enumerate(answers.hits, 1):
        _print_answer(answer, f"{rank}.")


def print_thread(thread: "ThreadDocument") -> None:
    from threadseek.indexer.schema.documents import own_text
    from threadseek.search.present.snippets import opening

    _say(f"{thread.title} [{thread.state}]", bold=True)
    children: dict[str | None, list[PostDocument]] = {}
    for post in thread.posts:
        children.setdefault(post.parent_id, []).append(post)
    waiting = [(thread.posts[0], 0)]
    while waiting:
        post, depth = waiting.pop()
        indent = 2 * min(depth, DEEPEST)
        link = (
            f"{post.link} {post.confidence:.0%}: {post.link_reason}" if post.link == "inferred" else post.link
        )
        link = "its parent is missing" if post.parent_missing else link
        mark = (
            ("the owner's choice" if thread.chosen_by_owner else "accepted answer")
            if post.accepted
            else "likely answer"
            if post.post_id == thread.answer_id
            else None
        )
        _say(
            _joined(
                f"{'↳ ' * (depth > 0)}{post.post_id}", post.author, (post.created_at or "")[:10], link, mark
            ),
            indent,
            bold=bool(mark),
            dim=not mark,
        )
        _say(opening(own_text(post), 200), indent + 2)
        waiting += [(child, depth + 1) for child in reversed(children.get(post.post_id, []))]
    ranked = sorted(thread.posts[1:], key=lambda post: post.answer_rank or 0)[:TOP_ANSWERS]
    if ranked:
        click.echo()
        _say(
            "Ranked answers"
            if thread.answer_id
            else "Ranked replies (none is good enough to show as an answer)",
            bold=True,
        )
    for post in ranked:
        marked = "chosen" if thread.chosen_by_owner else "accepted"
        standing = marked if post.accepted else f"{post.answer_probability:.0%}"
        _say(_joined(f"{post.answer_rank}. {post.post_id}", post.author, standing, post.answer_reason), 2)


def _print_correction(corrected: str | None) -> None:
    if corrected:
        _say(f"Showing results for: {corrected}")
        _say("Add --literal to search for the words as typed.", dim=True)


def _print_answer(answer: "Answer", label: str) -> None:
    _print_hit(answer, label)
    _say(f"Asked: {answer.question.text}", 4, dim=True)
    if earlier := answer.replies_between - len(answer.path):
        _say(f"… {earlier:,} more in between", 4, dim=True)
    for step in answer.path:
        _say(f"Then {step.author or 'someone'}: {step.text}", 4, dim=True)
    standing = (
        "Pinned by the owner" if answer.pinned else f"{answer.confidence:.0%} sure that this answers you"
    )
    marked = "Chosen answer" if answer.chosen_by_owner else "Accepted answer"
    standing = _joined(standing, f"{marked} of its thread" * answer.accepted)
    _say(
        _joined(standing, answer.reason, answer.linked_from and f"linked from thread {answer.linked_from}"),
        4,
        dim=True,
    )
    if answer.agreeing:
        _say(
            f"Other threads say the same: {', '.join(other.thread_id for other in answer.agreeing)}",
            4,
            dim=True,
        )
    if answer.confirmed_by:
        _say(
            f"Confirmed by {answer.confirmed_by.author or 'someone'}: {answer.confirmed_by.text}", 4, dim=True
        )


def _print_hit(hit: "Hit", label: str, dated_by: Sequence[str] = ()) -> None:
    click.echo()
    _say(f"{label} {hit.title}", bold=True)
    facts = (
        f"thread {hit.thread_id}",
        f"post {hit.post_id}",
        hit.author,
        f"started {hit.started_at[:10]}" if "thread" in dated_by and hit.started_at else None,
        (hit.created_at or "")[:10] if "post" in dated_by or not dated_by else None,
        hit.state,
        hit.url,
    )
    _say(_joined(*facts), 4, dim=True)
    _say(hit.snippet, 4, hit.highlights)


def _joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


def _say(
    text: str, indent: int = 0, highlights: "list[Span] | None" = None, bold: bool = False, dim: bool = False
) -> None:
    text = CONTROL.sub(" ", text)
    for start, end in reversed(highlights or []):
        text = f"{text[:start]}{MARK}{text[start:end]}{END_MARK}{text[end:]}"
    margin, width = " " * indent, min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST)
    text = textwrap.fill(
        text,
        max(width, indent + 30),
        initial_indent=margin,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )
    text = text.replace(MARK, click.style("", fg="yellow", reset=False)).replace(END_MARK, click.style(""))
    click.secho(text, bold=bold or None, dim=dim or None)
