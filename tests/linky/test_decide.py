"""`linky link --split all-confirmed` and `linky decide`."""

import json

import polars as pl
import pytest

import linkage
from linkage.methods.method import Method, Parameters
from linkage.synthetic import generate
from linky.cli.main import main
from tests.utils.files import build_upload


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Return a directory with a dataset of 60 known pairs and fusion's run on it, and all true pairs."""
    directory = tmp_path_factory.mktemp("decide")
    dataset = directory / "study"
    generate(dataset, identities=500, seed=2)
    for path in [*dataset.glob("*/edges.csv"), *dataset.glob("*/posts.*"), *dataset.glob("splits/*")]:
        path.unlink()
    true_pairs = pl.read_csv(dataset / "truth.csv", infer_schema=False).select("source", "target")
    known_pairs = true_pairs.sample(60, seed=0)
    known_pairs.write_csv(dataset / "truth.csv")
    options = [
        "--method",
        "fusion",
        "--split",
        "all-confirmed",
        "--no-images",
        "--out",
        str(directory / "run.csv"),
    ]
    assert main(["link", str(dataset), *options]) == 0
    return directory, true_pairs


def run_decide(directory, solution, *options):
    return main(
        ["decide", str(directory / "study"), str(solution), "--out", str(directory / "links.csv"), *options]
    )


def test_a_calibrated_run_needs_no_test_pairs(study, capsys):
    directory, true_pairs = study
    assert run_decide(directory, directory / "run.csv", "--precision", "0.9", "--json") == 0
    summary = json.loads(capsys.readouterr().out)
    table = pl.read_csv(directory / "links.csv", infer_schema=False)
    predicted = table.filter(status="predicted")
    assert (summary["known"], summary["predicted"], summary["calibration_pairs"]) == (
        60,
        predicted.height,
        None,
    )
    assert table["source"].is_unique().all()
    assert table["target"].is_unique().all()
    assert predicted.height > 50
    assert predicted.join(true_pairs, on=["source", "target"]).height / predicted.height > 0.8


def test_a_run_without_its_record_is_not_calibrated_on_its_training_pairs(study, tmp_path, capsys):
    directory, _ = study
    copy = (directory / "run.csv").copy_into(tmp_path)
    assert run_decide(directory, copy, "--split", "all-confirmed") == 1
    assert "that it did not train on and that no solution suggested, got 0" in capsys.readouterr().err
    assert run_decide(directory, copy) == 1
    assert "calibrating them requires" in capsys.readouterr().err


def test_a_pushed_run_stays_calibrated(study, owner):
    directory, _ = study
    dataset = owner.add_dataset(directory / "study")
    record = build_upload((directory / "run.csv.training.json").read_text(), "run.json")
    solution = owner.add_solution(dataset, directory / "run.csv", split="all-confirmed", training=record)
    assert owner.get_json(f"solutions/{solution}/links/")["calibration_pairs"] is None


def test_a_supervised_method_is_estimated_on_pairs_that_it_did_not_see(study):
    dataset = linkage.read_dataset(study[0] / "study")
    memorizer = Method("Memorizer", "", (), Parameters, lambda task, _: task.training.with_columns(score=1.0))
    solution = linkage.link(dataset, memorizer, "all-confirmed")
    assert (solution.rankings.height, solution.notes) == (60, ())
    assert (solution.details["held-out pairs"], solution.details["held-out prec@1"]) == (12, 0)
    assert "used no training pairs" in str(linkage.link(dataset, memorizer).notes[0])


def test_an_unsupervised_method_is_estimated_on_all_confirmed_pairs(study):
    dataset = linkage.read_dataset(study[0] / "study")
    expected = linkage.score(dataset, linkage.link(dataset, "baseline")).metrics["prec@1"]
    details = linkage.link(dataset, "baseline", "all-confirmed").details
    assert (details["held-out pairs"], details["held-out prec@1"]) == (60, pytest.approx(expected, abs=1e-4))
