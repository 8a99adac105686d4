import bz2
import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.forum.archives import Workspace, write_rows
from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.files import read_start
from threadseek.forum.importers.post_file import read_posts

BODIES = st.lists(st.text('an \\",\t\n', max_size=8), min_size=1, max_size=4)
QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def bodies(folder, text):
    (path := folder / "posts.csv").write_bytes(text.encode())
    return [post.body for post in read_posts(path)]


@pytest.mark.parametrize("level", range(1, 10))
def test_bzip2_of_any_block_size(tmp_path, level):
    (path := tmp_path / "file").write_bytes(bz2.compress(b"kiln", level))
    assert read_start(path) == b"kiln"
    path.write_text(f"BZh{level} is text")
    assert read_start(path) == f"BZh{level} is text".encode()


@pytest.mark.parametrize(
    "text",
    [
        '"thread_id","post_id","title","body"\n"1","1",\\N,"Say \\"hi\\",\\\nC:\\\\new"\n"1","2","",\\N\n',
        'thread_id,post_id,body\n1,1,Say "hi"\\,\\\nC:\\\\new\n1,2,',
        'thread_id;post_id;body\r\n1;1;"Say \\"hi\\",\\nC:\\\\new"\r\n1;2;""\r\n',
        'thread_id\tpost_id\ttitle\tbody\n1\t1\t"A" b\tSay "hi",\\nC:\\\\new\n1\t2\t\\N\t\n',
    ],
)
def test_backslash_escapes_are_read(tmp_path, text):
    assert bodies(tmp_path, text) == ['Say "hi",\nC:\\new', ""]


@QUICK
@given(BODIES, st.sampled_from(",\t"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_backslashes_in_standard_csv_are_text(tmp_path_factory, written, separator, quoting):
    file = io.StringIO()
    rows = [("thread_id", "post_id", "body"), *((1, number, body) for number, body in enumerate(written))]
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    assert bodies(tmp_path_factory.getbasetemp(), file.getvalue()) == written


@QUICK
@given(BODIES)
def test_what_mysql_writes_is_read_back(tmp_path_factory, written):
    escaped = (body.translate({ord(mark): "\\" + mark for mark in '\\"\n'}) for body in written)
    text = "".join(f'1,{number},"{body}",\\N\n' for number, body in enumerate(escaped))
    assert bodies(tmp_path_factory.getbasetemp(), "thread_id,post_id,body,title\n" + text) == written


def test_backslashes_used_both_ways_are_named(tmp_path):
    with pytest.raises(InputError, match=r"line 4: .*backslash escapes"):
        bodies(tmp_path, 'thread_id,post_id,body\n1,1,"C:\\kiln\nlog"\n1,2,"Say \\"hi\\" twice"\n')


def test_what_a_stack_exchange_dump_shows_as_deleted_goes_without_a_flag(tmp_path):
    def dump(mark):
        rows = [
            f'<row Id="{number}" PostTypeId="1" CreationDate="2024-03-01T10:00:00" {mark * (number > 1)} />'
            for number in range(1, 300)
        ]
        (tmp_path / "dump").mkdir(exist_ok=True)
        (tmp_path / "dump" / "Posts.xml").write_text(f"<posts>{''.join(rows)}</posts>")
        return tmp_path / "dump"

    space = Workspace(tmp_path)
    space.read(dump(""))
    space.read(dump('DeletionDate="2024-03-02T10:00:00"'))
    assert list(space.posts) == ["1"]


def test_a_reddit_post_that_was_deleted_after_the_crawl_goes(tmp_path):
    def comments(*revisits):
        rows = [
            {"id": f"k00000{number}", "link_id": "t3_s", "body": "Words", "_meta": revisit}
            for number, revisit in enumerate(revisits)
        ]
        return write_rows(tmp_path / "RC.json", rows)

    space = Workspace(tmp_path)
    space.read(comments(None, None, None, None))
    restored = {"was_initially_deleted": True, "removal_type": "removed"}
    space.read(
        comments({"was_deleted_later": True}, {"removal_type": "deleted"}, restored, {"is_edited": True})
    )
    assert list(space.posts) == ["k000002", "k000003"]
