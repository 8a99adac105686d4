import random

import ir_measures
import pytest

from threadseek.evaluation import measures, trec
from threadseek.forum.errors import ThreadseekError

ORACLE_NAMES = {
    "MAP": "AP(rel={})",
    "MAP@5": "AP(rel={})@5",
    "P@1": "P(rel={})@1",
    "P@10": "P(rel={})@10",
    "recall@5": "R(rel={})@5",
    "MRR": "RR(rel={})",
    "nDCG@5": "nDCG@5",
    "nDCG": "nDCG",
    "bpref": "Bpref(rel={})",
}


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("seed", range(10))
def test_figures_equal_trec_evals_on_files_with_ties_and_missing_queries(tmp_path, seed, level):
    chance = random.Random(seed)
    documents = [f"d{number}" for number in range(25)]
    qrels_file, run_file = tmp_path / "qrels", tmp_path / "run"
    qrels_file.write_text(
        "".join(
            f"q{query} 0 {document} {chance.choice([-1, 0, 0, 1, 2, 3])}\n"
            for query in range(12)
            for document in chance.sample(documents, chance.randint(1, 12))
        )
    )
    run_file.write_text(
        "".join(
            f"q{query} Q0 {document} 1 {chance.randint(-3, 3) / 2} name\n"
            for query in range(2, 14)
            for document in chance.sample(documents, chance.randint(0, 20))
        )
    )

    def oracle(name):
        measure = ir_measures.parse_measure(name.format(level))
        files = ir_measures.read_trec_qrels(str(qrels_file)), ir_measures.read_trec_run(str(run_file))
        return ir_measures.pytrec_eval.calc_aggregate([measure], *files)[measure]

    run, qrels = trec.read_run(run_file), trec.read_qrels(qrels_file)
    expected = {ours: oracle(theirs) for ours, theirs in ORACLE_NAMES.items()}
    assert measures.means(run, qrels, list(ORACLE_NAMES), level) == pytest.approx(expected)
    if level == 1:
        for recall, precision in measures.precision_recall_curve(run, qrels):
            assert precision == pytest.approx(oracle(f"IPrec@{recall}"))


@pytest.mark.parametrize("seed", range(5))
def test_the_share_judged_equals_ir_measures(seed):
    chance, documents = random.Random(seed), [f"d{number}" for number in range(25)]
    qrels = {
        f"q{n}": {name: chance.randint(-1, 2) for name in chance.sample(documents, 8)} for n in range(12)
    }
    scored = {
        f"q{n}": {name: chance.random() for name in chance.sample(documents, chance.randint(1, 20))}
        for n in range(2, 14)
    }
    theirs = {"judged@1": ir_measures.Judged @ 1, "judged@10": ir_measures.Judged @ 10}
    expected = ir_measures.calc_aggregate(theirs.values(), qrels, scored)
    run = {query: trec.ranked(scores) for query, scores in scored.items()}
    assert measures.means(run, qrels, list(theirs)) == pytest.approx(
        {name: expected[measure] for name, measure in theirs.items()}
    )


def test_a_judged_query_without_results_counts_as_zero():
    assert measures.means({"a": ["x"]}, {"a": {"x": 1}, "b": {"x": 1}}, ["MAP"]) == {"MAP": 0.5}


def test_semevals_map_stops_at_ten_and_divides_by_what_it_found():
    ranking = [str(rank) for rank in range(1, 13)]
    found = measures.means({"q": ranking}, {"q": {"2": 1, "4": 1, "11": 1}}, ["SemEval-MAP"])
    assert found == {"SemEval-MAP": 0.5}


@pytest.mark.parametrize(
    ("written", "name"),
    [("ndcg_cut_10", "nDCG@10"), ("p.5", "P@5"), ("recip_rank", "MRR"), ("semeval_map", "SemEval-MAP")],
)
def test_other_tools_names_are_understood(written, name):
    assert measures.measure_name(written) == name


@pytest.mark.parametrize("written", ["P", "P@0", "infAP", ""])
def test_an_unknown_measure_is_refused_with_the_choices(written):
    with pytest.raises(ThreadseekError, match="Choose from MAP"):
        measures.measure_name(written)
