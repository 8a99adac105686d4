import bz2
import gzip
import io
import json
import lzma

import pytest
import zstandard

from tests.forum.archives import row, write_rows
from threadseek.forum.archive.export import write_posts
from threadseek.forum.errors import InputError
from threadseek.forum.importers.io import files
from threadseek.forum.importers.io.dates import parse_date
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.limits import MAX_POST_CHARACTERS, MAX_QUOTE_NESTING
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings

CLEAN = [
    Post("1", "10", "It stops, then clicks.\nWhy?", "Kiln", "7", "Zoë", "2024-03-25T09:15:00Z"),
    Post("1", "11", 'The "relay".', None, "8", "Bo", "2024-04-02T10:00:00Z", "10", accepted=True),
]
CSV = (
    "thread_id,post_id,body,title,author_id,author_name,created_at,parent_id,accepted\n"
    '1,10,"It stops, then clicks.\nWhy?",Kiln,7,Zoë,2024-03-25T09:15:00Z,,\n'
    '1,11,"The ""relay"".",,8,Bo,2024-04-02T10:00:00Z,10,true\n'
)
SPREADSHEET = (
    "\ufeffForum export;;\r\n;;\r\n"
    "Thread ID; Post-Id ;BODY;Title;authorId;Author Name;Created At;Parent ID;Accepted;;\r\n"
    '1,0;10,0;"It stops, then clicks.\nWhy?";Kiln;7,0;Zoë;25.03.2024 09:15;NULL;FALSE;;\r\n'
    ";;;;\r\n"
    '1,0;11,0;"The ""relay"".";NULL;8,0;Bo;02.04.2024 10:00;10,0;WAHR;;\r\n'
)
NUMERIC_JSON = (
    '\ufeff{"Thread_ID": 1, "post_id": 10, "body": "It stops, then clicks.\\nWhy?", "title": "Kiln",'
    ' "author_id": 7, "author_name": "Zoë", "created_at": 1711358100, "parent_id": NaN}\r\n\r\n'
    '{"thread_id": 1, "post_id": 11, "body": "The \\"relay\\".", "author_id": 8.0, "author_name": "Bo",'
    ' "created_at": 1712052000000, "parent_id": 10.0, "accepted": 1}'
)


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "posts"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_posts(path, ImportSettings(**settings)))

    return read


@pytest.mark.parametrize(
    "content",
    [CSV, SPREADSHEET, NUMERIC_JSON, "sep=,\n" + CSV, CSV.replace(",", "\t").replace("s\t t", "s, t")],
)
def test_files_as_people_save_them_read_like_clean_ones(read, content):
    assert read(content) == CLEAN


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress, bz2.compress, lzma.compress])
def test_compressed_files_are_read_whole_or_refused(read, compress):
    data = CSV.encode()
    assert read(compress(data[:100]) + compress(data[100:])) == CLEAN
    with pytest.raises(InputError, match="truncated or damaged"):
        read(compress(data)[:-6])


def test_another_encoding_is_an_error_until_it_is_named(read):
    with pytest.raises(InputError, match=r"line 3: .*--encoding"):
        read(CSV.encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        read(CSV.encode("utf-16"))
    with pytest.raises(InputError, match="unknown"):
        read(CSV, encoding="base64")
    assert (
        read(CSV.encode("cp1252"), encoding="cp1252")
        == read(CSV.encode("utf-16"), encoding="utf-16")
        == CLEAN
    )


def test_day_and_month_are_never_guessed(read):
    ambiguous = "thread_id,post_id,body,created_at\n1,1,a,01/02/2024\n"
    with pytest.raises(InputError, match=r"line 2: '01/02/2024'.*--date-order.*import\.date_order"):
        read(ambiguous)
    assert read(ambiguous, date_order="dmy")[0].created_at == "2024-02-01T00:00:00Z"
    assert read(ambiguous, date_order="mdy")[0].created_at == "2024-01-02T00:00:00Z"
    assert read(ambiguous + "1,2,b,01/13/2024\n")[0].created_at == "2024-01-02T00:00:00Z"
    with pytest.raises(InputError, match="date_order"):
        read(ambiguous + "1,2,b,01/13/2024\n1,3,c,13/01/2024\n")
    with pytest.raises(InputError, match=r"line 3: '01/13/2024' is not a date"):
        read(ambiguous + "1,2,b,01/13/2024\n", date_order="dmy")


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-25 14:30",
        "2024/03/25 14:30:00",
        "3/25/24 2:30 PM",
        "25 March 2024, 14:30",
        "Mon, 25 Mar 2024 16:30:00 +0200",
        "Mon Mar 25 2024 16:30:00 GMT+0200 (Eastern European Time)",
        "March 25th, 2024 10:30 am EDT",
        "2024年3月25日 14:30",
        "20240325143000",
        "45376.6041666667",
        "1711377000",
    ],
)
def test_date_spellings(written):
    assert parse_date(written) == "2024-03-25T14:30:00Z"


@pytest.mark.parametrize(
    "written", ["March 2024", "14:30", "2024", "2024-02-30", "yesterday", "1 May 2024 10:00 XYZ"]
)
def test_an_incomplete_date_is_not_completed(written):
    with pytest.raises(ValueError, match="not a date"):
        parse_date(written)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(row(1)) + '\n{"thread_id": "1", "post', "line 2: not valid JSON"),
        (json.dumps(row(1)) + "\n[1]", "line 2: each line must hold one JSON object"),
        ('{"thread_id": "1", "body": ""}', "line 1: the row has no post_id"),
        (json.dumps(row("")), "line 1: post_id is empty"),
        (json.dumps(row(1, body=["a"])), "body must be text"),
        (json.dumps(row(1, accepted="perhaps")), "accepted is 'perhaps'"),
        (json.dumps(row(1))[:-1] + ', "x": ' + "[" * 500 + "]" * 500 + "}", "x is nested more than"),
        (json.dumps([row(1)]), "one JSON array"),
        ("thread_id,post_id,text\n1,1,a\n", "line 1: the header has no column body"),
        ("thread_id,post_id,body,body\n", "column body twice"),
        ('thread_id,post_id,body\n1,1,"a\nb"\n1,2,a,b\n', "line 4: the row has 4 cells"),
        ('thread_id,post_id,body\n1,1,"never closed\n1,2,b\n', "line 2: not valid CSV"),
        ("thread_id,post_id,body\n1,1.23457E+17,a\n", "rounded by a spreadsheet"),
        (b"PK\x03\x04", "save the sheet as CSV"),
        ("\n", "the file is empty"),
    ],
)
def test_a_bad_file_is_named_with_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read(content)
    assert "posts" in str(raised.value)


def test_ids_that_only_look_like_numbers_stay_as_written(read):
    posts = read("thread_id,post_id,body\n8,8.0,a\n8,8.10,b\n8,007,c\n")
    assert [post.post_id for post in posts] == ["8.0", "8.10", "007"]


def test_half_an_emoji_does_not_cost_the_file(read):
    assert read(json.dumps(row(1, body="cut \ud83d")))[0].body == "cut \ufffd"


def test_unknown_keys_survive_a_round_trip(tmp_path):
    rows = [row(1, title="", votes=3, tags=["a", {"b": None}], site="north", extra="x"), row(2, cites=["1"])]
    written = io.BytesIO()
    write_posts(read_posts(write_rows(tmp_path / "in.jsonl", rows)), written)
    assert [json.loads(line) for line in written.getvalue().splitlines()] == rows


def test_limits_on_a_post(read):
    assert len(read(json.dumps(row(1, body="a" * MAX_POST_CHARACTERS)))) == 1
    with pytest.raises(InputError, match="longer than 10,000,000 characters"):
        read(json.dumps(row(1, body="a" * (MAX_POST_CHARACTERS + 1))))
    assert len(read(json.dumps(row(1, body="> " * MAX_QUOTE_NESTING + "deep\n" + ">" * 500)))) == 1
    with pytest.raises(InputError, match="nested more than"):
        read(json.dumps(row(1, body="> " * (MAX_QUOTE_NESTING + 1) + "deep")))


def test_a_decompression_bomb_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="expands to over 2,000 times"):
        read(zstandard.compress(b" " * (1 << 24)))
