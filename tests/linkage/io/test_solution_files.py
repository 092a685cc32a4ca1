import gzip

import numpy as np
import polars as pl
import pytest

from linkage import InputError, read_solution, score
from linkage.io.ids import lookup_keys

CLEAN = (1 / 2, 17 / 24)


def compute_metrics(dataset, path, **options):
    metrics = score(dataset, read_solution(path, dataset, **options)).metrics
    return pytest.approx((metrics["prec@1"], metrics["mrr"]), abs=1e-12)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("clean.csv", CLEAN),
        ("windows.csv", CLEAN),
        ("semicolons.csv", CLEAN),
        ("run.trec", CLEAN),
        ("ranks-only.tsv", CLEAN),
        ("pandas-index.csv", CLEAN),
        ("ties.csv", (1 / 12, 11 / 72)),
        ("partial.csv", (1 / 2, 1 / 2)),
        ("close-scores.csv", (1 / 4, 1 / 4)),
        ("negative.csv", (1 / 2, 1 / 2)),
    ],
)
def test_a_run_gets_its_known_metrics(tiny, inputs, file, expected):
    assert compute_metrics(tiny, inputs / "runs" / file) == expected


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("refuse-nan.csv", "line 2: the score 'NaN' is not a finite number"),
        ("refuse-duplicate.csv", "lines 2 and 4"),
        ("refuse-swapped.csv", "source and target look swapped"),
        ("refuse-spreadsheet-id.csv", "a spreadsheet seems to have rounded the id"),
        ("refuse-distances.csv", "score and rank disagree"),
    ],
)
def test_a_invalid_run_is_rejected_with_a_specific_error(tiny, inputs, file, message):
    with pytest.raises(InputError, match=f"{file}.*{message}"):
        read_solution(inputs / "runs" / file, tiny)


def test_distances_are_accepted_when_lower_is_better(tiny, inputs):
    path = inputs / "runs/refuse-distances.csv"
    assert compute_metrics(tiny, path, lower_is_better=True) == (1 / 2, 1 / 2)
    table = read_solution(path, tiny, lower_is_better=True).table(tiny)
    assert table["distance"].to_list() == [0.1, 0.8, 0.2, 0.9]


def test_unanswered_sources_count_in_the_total(tiny, inputs):
    basis = score(tiny, read_solution(inputs / "runs/partial.csv", tiny)).basis
    assert (basis["answered"], basis["total"]) == (2, 4)


WRITERS = {
    "parquet": lambda frame, path: frame.write_parquet(path),
    "json lines": lambda frame, path: frame.write_ndjson(path),
    "gzip": lambda frame, path: path.write_bytes(gzip.compress(frame.write_csv().encode())),
    "utf-16": lambda frame, path: path.write_text(frame.write_csv(separator="\t"), "utf-16"),
    "no header": lambda frame, path: frame.write_csv(path, include_header=False),
    "all quoted": lambda frame, path: frame.write_csv(path, quote_style="always"),
    "padded": lambda frame, path: path.write_text(frame.write_csv().replace(",", " , ")),
    "other column order": lambda frame, path: frame.select("score", "target", "source").write_csv(path),
    "markdown fence": lambda frame, path: path.write_text(f"```csv\n{frame.write_csv()}```\n"),
}


@pytest.mark.parametrize("writer_name", WRITERS)
def test_the_way_a_run_is_saved_changes_no_metric(tiny, inputs, tmp_path, writer_name):
    frame = pl.read_csv(inputs / "runs/clean.csv", infer_schema=False).cast({"score": pl.Float64})
    WRITERS[writer_name](frame, tmp_path / "run")
    assert compute_metrics(tiny, tmp_path / "run") == CLEAN


def test_a_json_integer_id_keeps_every_digit(tiny, tmp_path):
    (tmp_path / "run").write_text('{"source": 9007199254740993, "target": "a", "score": 1}\n')
    assert read_solution(tmp_path / "run", tiny).table(tiny).rows() == [("9007199254740993", "a", 1.0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("source,target,score\n", "no rows"),
        ("source,target\n007,7\n", "needs a column 'score' or 'rank'"),
        ("007,7,1\n007,c,2\n", "third column could be a rank or a score"),
        ("source,target,score\n007,7,1\n007,zed,2\n", "line 3: 'zed' is not an id of the target"),
        ("source,target,score\n007,7,inf\n", "line 2: the score 'inf'"),
        ("source,target,score\n007,7,\n", "line 2: the cell 'score' is empty"),
        ("source,target,score\n007,7,0,5\n", "line 2: 4 cells where 3"),
        ("source;target;score\n007;7;1,234\n", "line 2: .* decimals or thousands"),
        ("source,target,rank\n007,7,7\n", "line 2: .* better ranks are missing"),
        ('[{"source": "007", "target": "7", "score": 1}', "line 1: the JSON list is not closed"),
    ],
)
def test_a_run_that_could_be_misread_is_rejected(tiny, tmp_path, content, message):
    (tmp_path / "run").write_text(content)
    with pytest.raises(InputError, match=message):
        read_solution(tmp_path / "run", tiny)


def test_many_ids_find_their_keys_even_where_their_hashes_collide():
    ids = pl.Series([f"id{number}" for number in range(5000)])
    rng = np.random.default_rng(0)
    numbers = rng.integers(6000, size=20_000).tolist()
    queries = pl.Series([None, *(f"id{number}" for number in numbers)])
    assert lookup_keys(queries, ids).to_list() == [
        None,
        *(number if number < 5000 else None for number in numbers),
    ]


def test_scores_and_ranks_that_disagree_are_rejected_when_the_sources_are_interleaved(tiny, tmp_path):
    (run := tmp_path / "run.csv").write_text("source,target,rank,score\n007,7,1,.1\n7,7,1,.1\n007,a,2,.9\n")
    with pytest.raises(InputError, match="line 4: score and rank disagree"):
        read_solution(run, tiny)


@pytest.mark.parametrize(("column", "expected_mrr"), [("rank", 1 / 4), ("score", 1 / 8)])
def test_an_override_names_a_third_column_of_integers(tiny, tmp_path, column, expected_mrr):
    (tmp_path / "run").write_text("007,7,1\n007,c,2\n")
    solution = read_solution(tmp_path / "run", tiny, columns={column: "3"})
    assert score(tiny, solution).metrics["mrr"] == expected_mrr
