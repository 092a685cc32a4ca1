"""A solution carries the pairs that it trained on, and is never scored on them."""

import gzip
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import linkage
from linkage import InputError
from linkage.methods.method import Method, Parameters
from linkage.splitting import draw_splits
from linkage.training_record import compute_fingerprint
from linky.cli.main import main

CONTROL = Path(__file__).parents[2] / "data" / "faults" / "leak-control"
MEMORIZER = Method(
    "Memorizer",
    "Repeats the training pairs.",
    (),
    Parameters,
    lambda task, _: task.training.with_columns(score=1.0),
)


def with_splits(dataset, **fractions):
    """Return `dataset` with one split for each name. A larger fraction includes a smaller one's pairs."""
    splits = {
        name: replace(draw_splits(dataset.truth, [fraction])[0].split, name=name)
        for name, fraction in fractions.items()
    }
    return replace(dataset, splits=splits)


@pytest.fixture(scope="module")
def dataset():
    return with_splits(linkage.read_dataset(CONTROL), small=0.2, large=0.8)


def test_fingerprint_depends_on_the_pairs_alone():
    pairs = pl.DataFrame({"source": ["a", "b"], "target": ["x", "y"]})
    assert compute_fingerprint(pairs) == compute_fingerprint(pairs.reverse())
    assert compute_fingerprint(pairs) != compute_fingerprint(pairs.with_columns(pl.col("target").reverse()))


def test_solution_that_trained_on_test_pairs_is_rejected(dataset):
    solution = linkage.link(dataset, MEMORIZER, "large")
    with pytest.raises(InputError, match=r"trained on 180 of the 240 test pairs .* of the split 'large'"):
        linkage.score(dataset, solution, "small")
    with pytest.raises(InputError, match="trained on 240 of the 300 test pairs"):
        linkage.score(dataset, solution, "none")


def test_split_is_identified_by_its_pairs_and_not_by_its_name(dataset):
    solution = linkage.link(with_splits(dataset, small=0.8), MEMORIZER)
    assert linkage.score(dataset, solution).basis["test_pairs"] == 60
    with pytest.raises(InputError, match="trained on 180 of the 240"):
        linkage.score(with_splits(dataset, small=0.2), solution)


def test_solution_is_scored_on_any_test_pairs_that_it_has_not_seen(dataset):
    solution = linkage.link(dataset, MEMORIZER, "small")
    assert linkage.score(dataset, solution, "large").basis["test_pairs"] == 60
    unseen_truth = dataset.truth.join(dataset.splits["small"].training, on="source", how="anti")
    assert linkage.score(replace(dataset, truth=unseen_truth, splits={}), solution).basis["test_pairs"] == 240


def test_unsupervised_solution_is_scored_under_any_split(dataset):
    assert (
        linkage.score(dataset, linkage.link(dataset, "baseline", "large"), "none").basis["test_pairs"] == 300
    )


def test_record_survives_files_gzip_and_zip(dataset, tmp_path):
    solution = linkage.link(dataset, MEMORIZER, "large")
    path = tmp_path / "run.csv"
    linkage.write_solution(solution, dataset, path)
    assert path.read_text() == solution.table(dataset).write_csv()
    (tmp_path / "run.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for name in ("run.csv", "run.csv.training.json"):
            archive.write(tmp_path / name, name)
    for name in ("run.csv", "run.csv.gz", "run.zip"):
        with pytest.raises(InputError, match="trained on 180"):
            linkage.score(dataset, linkage.read_solution(tmp_path / name, dataset), "small")
    linkage.write_solution(replace(solution, training=None), dataset, path)
    assert linkage.read_solution(path, dataset).training is None


@pytest.mark.parametrize(
    "changes",
    [{"pairs": []}, {"pairs": [[1, 2]]}, {"pairs": [["\ud800", "a"]]}, {"format": 2}, {"details": 1}],
)
def test_edited_sidecar_is_rejected(dataset, tmp_path, changes):
    linkage.write_solution(linkage.link(dataset, MEMORIZER, "large"), dataset, tmp_path / "run.csv")
    sidecar = tmp_path / "run.csv.training.json"
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | changes))
    with pytest.raises(InputError, match=r"run.csv.training.json: this is not a training record"):
        linkage.read_solution(tmp_path / "run.csv", dataset)


def test_exported_arrays_carry_the_fingerprint(dataset, tmp_path):
    arrays = linkage.as_arrays(dataset, "large")
    assert arrays["training_fingerprint"] == linkage.link(dataset, MEMORIZER, "large").training.fingerprint
    labels = {name: arrays[name] for name in ("source_ids", "target_ids", "training_fingerprint")}
    np.savez(tmp_path / "run.npz", scores=np.random.default_rng(0).random((300, 300)), **labels)
    solution = linkage.read_solution(tmp_path / "run.npz", dataset, rows="source")
    assert "training_fingerprint" not in [note.file for note in solution.notes]
    assert linkage.score(dataset, solution).basis["test_pairs"] == 60
    with pytest.raises(InputError, match="trained on 180"):
        linkage.score(dataset, solution, "small")
    with pytest.raises(InputError, match="training_fingerprint matches no split"):
        linkage.score(with_splits(dataset, large=0.2), solution)


def test_command_rejects_a_run_from_a_copy_with_another_split(tmp_path, capsys):
    copy = shutil.copytree(CONTROL, tmp_path / "copy")
    run = str(tmp_path / "run.csv")
    assert main(["split", str(copy), "--share", "0.8"]) == 0
    assert main(["link", str(copy), "--method", "cnl", "--split", "train80-seed0", "--out", run]) == 0
    capsys.readouterr()
    assert main(["score", str(CONTROL), run]) == 1
    assert "run.csv: The solution trained on" in capsys.readouterr().err
    assert main(["score", str(copy), run, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["split"] == "train80-seed0"
