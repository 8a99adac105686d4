import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadseek.evaluation import trec
from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.search.ties import untied

QUERIES = {"1": "pump, won't start", "2": '"low flow" alarm'}
QRELS = {"1": {"a": 1, "b": 0}, "2": {"c": 2}}
IDS = st.text('ab1 %:,;#"é印', min_size=1, max_size=6).filter(lambda text: text == text.strip() != "#")


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    [
        '1\tpump, won\'t start\n2\t"low flow" alarm',
        "\ufeffMy queries\r\n\r\nQuery ID\tText\r\n"
        '1\tpump, won\'t start\t\r\n\t\r\n2\t"""low flow"" alarm"\r\n',
        'query\tqid\npump, won\'t start\t1\n"low flow" alarm\t2\n',
        ',Remarks,Query text,Query ID\n0,"one,\ntwo","pump, won\'t start",1.0\n1,,"""low flow"" alarm",2.0',
        'qid\tquery\tRemarks\n1\t"pump,\nwon\'t start"\tglaze\n2\t"low flow" alarm\n',
        '1\t\tpump, won\'t start\tglaze\n2\t"low flow" alarm\t\tkiln\n',
        'Nr;Suchanfrage;Notiz\n1;pump, won\'t start;x\n2;"low flow" alarm;y\n',
        'query,text\n1,pump, won\'t start\n2,"low flow" alarm\n',
        '1,"pump,\nwon\'t start",glaze\n2,"""low flow"" alarm",\n',
        'id,text\n1,"pump, won\'t start"\n2,"""low flow"" alarm"\n',
        '{"_id": "1", "text": "pump, won\'t start", "metadata": {}}\n'
        '{"_id": 2, "text": "\\"low flow\\" alarm"}',
        "<top>\n<num> Number: 1\n<title> pump,\nwon't start\n<desc> Description:\nMore.\n</top>\n"
        "<TOP><NUM>2</NUM><TITLE>&quot;low flow&quot; alarm</TITLE></TOP>",
    ],
)
def test_queries_in_every_format(saved, text):
    assert trec.read_queries(saved(text)) == QUERIES


@pytest.mark.parametrize(
    "text",
    [
        "1 0 a 1\n1 0 b 0\n2 0 c 2\n",
        "# by pooling\n1\t0\ta\t1\n1  Q0 b\t0\n\n2 0 c 2.0\n2 0 c 2",
        "score,note,corpus-id,query-id\n1,,a,1\n0,unsure,b,1\n2,,c,2\n",
        'Relevance;Notes;Post ID;Query ID\n1,0;"two\nlines";a;1,0\n0,0;;b;1,0\n2,0;;c;2,0\n',
        "docno qid label\na 1 1\nb 1 0\nc 2 2\n",
        "1.0 0.0 a 1.0\n1.0 0.0 b 0.0\n2.0 0.0 c 2.0\n",
        "query-id\tcorpus-id\tscore\n1\ta\t1\n1\tb\t0\n2\tc\t2\n",
        'Judgments\r\nquery;document;grade\r\n"1";"a";1\r\n;;\r\n1;b;0\r\n2;c;2\r\n',
    ],
)
def test_judgments_in_every_format(saved, text):
    assert trec.read_qrels(saved(text)) == QRELS


def test_a_run_is_ordered_by_score_and_then_by_falling_id(tmp_path):
    file = tmp_path / "run.gz"
    file.write_bytes(gzip.compress(b"q Q0 a 1 0.5 x\nq Q0 b 2 0.5 x\nq Q0 c 3 1e1 x\n"))
    assert trec.read_run(file) == {"q": ["c", "b", "a"]}


def test_a_run_follows_its_header(saved):
    text = "docid,docno,qid,rank,score,query\n5,7.0,1,0,0.5,kiln\n6,8.0,1,1,0.7,kiln\n"
    assert trec.read_run(saved(text)) == {"1": ["8", "7"]}


def test_a_whole_float_is_a_whole_number_unless_ids_have_decimals(saved):
    assert trec.read_qrels(saved("1 0 7.0 1\n1 0 8 1\n")) == {"1": {"7": 1, "8": 1}}
    assert trec.read_qrels(saved("1 0 7.0 1\n1 0 7.1 1\n")) == {"1": {"7.0": 1, "7.1": 1}}


def test_a_stray_quotation_mark_swallows_no_query(saved):
    assert trec.read_queries(saved('1\t"low flow\n2\tpipe of 3"\n')) == {"1": '"low flow', "2": 'pipe of 3"'}


def test_scores_are_compared_as_doubles(saved):
    assert trec.read_run(saved("q Q0 a 1 0.50000000001 x\nq Q0 b 2 0.5 x\n")) == {"q": ["a", "b"]}


def test_a_run_is_written_with_its_scores():
    file = io.BytesIO()
    trec.write_run([("q", untied(["a", "b c"], [12.25, -0.5])), ("empty", {})], file, "my run")
    assert file.getvalue().decode() == "q Q0 a 1 12.25 my␣run\nq Q0 b␣c 2 -0.5 my␣run\n"


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([0.0, 1.0, -np.inf]), max_size=30))
def test_untied_scores_fall_even_in_single_precision(scores):
    falling = np.array(list(untied(map(str, range(len(scores))), scores).values()))
    assert np.all(np.diff(falling.astype(np.float32)) < 0)
    if np.isfinite(scores).all() and scores == sorted(scores, reverse=True):
        assert falling == pytest.approx(scores, abs=1e-4 * np.abs(scores).max(initial=1))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(IDS, st.lists(IDS, min_size=1, max_size=3, unique=True), min_size=1, max_size=3))
def test_odd_ids_survive_writing_and_reading(tmp_path_factory, run):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    with path.open("wb") as file:
        scored = ((query, untied(ranking, [1.0] * len(ranking))) for query, ranking in run.items())
        trec.write_run(scored, file, "name")
    assert trec.read_run(path) == run
    qrels = {query: dict.fromkeys(ranking, 1) for query, ranking in run.items()}
    with path.open("wb") as file:
        trec.write_qrels(qrels, file)
    assert trec.read_qrels(path) == qrels


def test_written_queries_stay_on_one_line(saved):
    file = io.BytesIO()
    trec.write_queries({"a b": "two\nlines\there"}, file)
    assert trec.read_queries(saved(file.getvalue().decode())) == {"a b": "two lines here"}


@pytest.mark.parametrize("identifier", ["a\tb", "a\nb", "a␣b", "a\u3000b", ""])
def test_an_id_that_cannot_be_written_is_refused(identifier):
    with pytest.raises(ThreadseekError, match="cannot stand in a TREC file"):
        trec.write_run([("q", {"fine": 2, identifier: 1})], io.BytesIO(), "name")


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (trec.read_queries, "1\tfine\n2 no tab\n", "line 2: expected `id TAB text`"),
        (trec.read_queries, "1\tone\n1\ttwo\n", "line 2: the id '1' already"),
        (trec.read_queries, '{"_id": "1"}', "line 1: expected"),
        (trec.read_queries, 'query,id\n"a\nb",1\nc, d,2\n', "line 4: the row has more cells"),
        (trec.read_queries, "\n", "holds no queries"),
        (trec.read_qrels, "1 0 a 1\n1 0 b\n", "line 2: expected `query 0 document grade`"),
        (trec.read_qrels, "1 0 a yes\n1 0 b 1\n", "line 1: expected"),
        (trec.read_qrels, "q1 0 a yes\nq1 0 b 1\n", "line 1: expected"),
        (trec.read_qrels, "1 0 a 1\n1 0 a 2\n", "line 2: 'a' already has another grade"),
        (trec.read_qrels, "1 0 a 0.5\n", "not a whole number"),
        (trec.read_qrels, "q Q0 a 1 2 name\n", "line 1: expected"),
        (trec.read_qrels, "query-id\tcorpus-id\tscore\n1\ta\t\n1\tb\t1\n", "line 2: expected"),
        (trec.read_run, "", "holds no results"),
        (trec.read_run, "q 0 a 1\n", "line 1: expected `query Q0 document rank score name`"),
        (trec.read_run, "q Q0 a 1 2 x\nq Q0 b 2 nan x\n", "line 2: expected"),
        (trec.read_run, "q Q0 a 1 2 x\nq Q0 a 2 1 x\n", "line 2: 'a' is ranked twice"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(saved, read, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


def test_another_encoding_is_named(saved):
    with pytest.raises(InputError, match="save it as UTF-8"):
        trec.read_queries(saved("1\tcafé", "utf-16"))
