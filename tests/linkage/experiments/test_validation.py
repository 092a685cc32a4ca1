from dataclasses import replace

import polars as pl
import pytest

import linkage
from linkage.methods.method import Method, Parameters
from linkage.results.runs import RunRecord, build_runs_table, group_runs
from linky.cli.main import main


def test_a_validation_split_tests_on_the_valid_pairs(study):
    split = study.get_split("default-valid")
    assert set(split.test_list.rows()) == set(study.splits["default"].validation.rows())
    assert split.training.height == 14


def test_without_valid_pairs_a_fifth_of_the_training_pairs_is_held_out(study):
    base = linkage.Split("default", study.splits["default"].training)
    split = replace(study, splits={"default": base}).get_split("default-valid")
    assert split.test_list.height == 4
    assert sorted(split.test_list.rows() + split.training.rows()) == sorted(base.training.rows())
    with pytest.raises(linkage.InputError, match="too few training pairs"):
        linkage.Split("small", base.training[:2]).derive_validation_split()


@pytest.mark.parametrize(("split", "expected_counts"), [("default", (14, 6)), ("default-valid", (14, 0))])
def test_plugins_and_arrays_get_the_same_pairs(study, split, expected_counts):
    tasks = []

    def run_method(task, parameters):
        tasks.append(task)
        return task.training.with_columns(score=1.0)

    linkage.link(study, Method("Probe", "", (), Parameters, run_method), split)
    arrays = linkage.as_arrays(study, split)
    train, valid = (set(map(tuple, arrays[name].tolist())) for name in ("train_pairs", "valid_pairs"))
    assert (len(train), len(valid)) == expected_counts
    assert set(tasks[0].training.rows()) == train | valid
    assert set(tasks[0].validation.rows()) == valid


def test_scoring_on_validation_pairs_rejects_a_solution_that_trained_on_them(
    study, study_directory, tmp_path, capsys
):
    method = Method("Probe", "", (), Parameters, lambda task, _: study.truth.with_columns(score=1.0))
    arguments = [
        "score",
        str(study_directory),
        str(tmp_path / "run.csv"),
        "--split",
        "default-valid",
        "--json",
    ]
    for split, expected_status in (("default", 1), ("default-valid", 0)):
        linkage.write_solution(linkage.link(study, method, split), study, tmp_path / "run.csv")
        assert main(arguments) == expected_status
    output = capsys.readouterr()
    assert '"test_pairs": 6' in output.out
    assert "trained on 6 of the 6" in output.err


def test_only_a_significant_deficit_is_marked():
    def create_records(label, hit_count):
        ranks = pl.DataFrame({"source": range(40), "mrr": [1.0] * hit_count + [0.0] * (40 - hit_count)})
        return [
            RunRecord(label, "d", "default", 0.2, seed, {"mrr": hit_count / 40}, ranks=ranks)
            for seed in range(5)
        ]

    # Five equal seeds must not count as five times the evidence: three wins give p = 0.25.
    records = create_records("best", 30) + create_records("close", 27) + create_records("worse", 20)
    table = build_runs_table(group_runs(records), "mrr", "")
    assert [cells[0].marks for _, cells in table.rows] == ["", "", "*"]
