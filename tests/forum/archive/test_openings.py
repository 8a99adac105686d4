"""Whose title a thread's is, and what is left when its question goes."""

import pytest

from tests.forum.archive.test_removal import post
from tests.forum.archives import Workspace, files_holding, row
from threadseek.forum.archive.removal import remove
from threadseek.forum.thread import STAND_IN_ID

TITLE = "Thermocouple reads low"


def mail_like(number, **fields):
    return post(number, f"Words {number}", title=f"Re: {TITLE}", parent_id="1") | fields


def table_like(number, **fields):
    return row(number, title=TITLE, created_at=None) | fields


def thread_of(reply):
    return [reply(1, title=TITLE, parent_id=None), reply(2), reply(3)]


def shown(space):
    with space.open() as archive:
        (thread,) = archive.threads(stand_ins=True)
    return thread.title, [each.post_id for each in thread.posts]


@pytest.mark.parametrize("reply", [mail_like, table_like])
def test_a_replier_takes_no_title_along_now_or_later(tmp_path, reply):
    space = Workspace(tmp_path)
    space.add(thread_of(reply))
    remove(space.settings, authors=["writer-3"])
    for later in ([*thread_of(reply), reply(4, author_id="writer-3")], [reply(5, author_id="writer-3")]):
        space.add(later)
        assert shown(space) == (TITLE, ["1", "2"])


def test_nor_if_the_reply_arrives_before_its_question(tmp_path):
    space = Workspace(tmp_path)
    space.add([mail_like(2), mail_like(3)])
    remove(space.settings, posts=["2"])
    space.add(thread_of(mail_like))
    assert shown(space) == (TITLE, ["1", "3"])


def test_a_subject_that_the_replier_chose_goes(tmp_path):
    space = Workspace(tmp_path)
    space.add([*thread_of(mail_like), mail_like(4, title="My zyzzyva"), mail_like(5, title="Re: My zyzzyva")])
    remove(space.settings, posts=["4"])
    assert (shown(space)[0], files_holding(space.data, "zyzzyva")) == (TITLE, [])


@pytest.mark.parametrize("reply", [mail_like, table_like])
@pytest.mark.parametrize("beforehand", [False, True])
def test_a_removed_question_leaves_a_stand_in(tmp_path, reply, beforehand):
    space = Workspace(tmp_path)
    space.add([row(9, "t9", author_id="writer-1")] if beforehand else thread_of(reply))
    remove(space.settings, authors=["writer-1"])
    space.add(thread_of(reply))
    assert shown(space) == ("", [STAND_IN_ID, "2", "3"])
    assert (list(space.posts), files_holding(space.data, "thermocouple")) == (["2", "3"], [])


def test_so_does_one_that_the_source_deleted_unless_it_returns_or_has_a_successor(tmp_path):
    space, question, answer = Workspace(tmp_path), row(1, title=TITLE), row(2)
    for posts, expected in (
        ([question, answer], (TITLE, ["1", "2"])),
        ([answer], ("", [STAND_IN_ID, "2"])),
        ([question, answer], (TITLE, ["1", "2"])),
        ([answer | {"title": TITLE}], (TITLE, ["2"])),
    ):
        space.add(posts, complete=True)
        assert shown(space) == expected
