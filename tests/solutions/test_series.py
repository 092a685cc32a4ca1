"""Test the grids, conventions, costs and validation splits of Series, and experiments on a server."""

import os
import subprocess
import sys

import polars as pl
import pytest

import linkage
from linkage.synthetic import generate
from tests.utils.files import DATA_DIRECTORY

EXPERIMENT = """
datasets = ["study"]
metrics = ["mrr", "hits@30"]
[[methods]]
name = "isorank"
tune = { alpha = [0.2, 0.8] }
"""
NOISY_EXPERIMENT = f"""
train_fractions = [0.3]
seeds = [1]
noise = {{ edges = [0.2], names = [0.2], training_pairs = [0.2] }}
{EXPERIMENT}
[[methods]]
name = "cnl"
"""


def run_linky(user, server_url, *arguments, cwd=None):
    environment = os.environ | {"LINKY_URL": server_url, "LINKY_TOKEN": user.token}
    command = [sys.executable, "-m", "linky", *map(str, arguments)]
    process = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_a_grid_under_a_validation_split_with_other_conventions(owner, synthetic_directory):
    route = f"datasets/{owner.add_dataset(synthetic_directory)}"
    body = {"method": "baseline", "grid": {"top_k": [1, 50]}, "validation_of": "default"}
    assert len(owner.post(f"{route}/series/", **body).json()["runs"]) == 2
    owner.wait_for_all_jobs()
    groups = owner.get_json(f"{route}/runs/", candidates="all", k=30)["groups"]
    assert [group["label"].partition(" (")[2] for group in groups] == ["top_k=1)", "top_k=50)"]
    assert groups[1]["family"].endswith(", validation")
    dataset = linkage.read_dataset(synthetic_directory)
    solution = linkage.link(dataset, "baseline", "default-valid", top_k=50)
    expected = linkage.score(dataset, solution, "default-valid", candidates="all", k=30).metrics
    assert groups[1]["mean"] == pytest.approx(expected)
    assert groups[1]["costs"]["peak_mb"]["mean"] > 50
    assert "Hits@30" in owner.get(f"{route}/runs/table/", k=30, metric="hits@30").text
    assert owner.get(f"{route}/runs/table/", metric="hits@30").status_code == 400
    for invalid in ({"grid": {"top_k": 1}}, {"grid": {"top_k": [1, 0]}}, {"validation_of": "absent"}):
        assert owner.post(f"{route}/series/", **body | invalid).status_code == 400


def test_push_reports_time_and_memory(owner, server_url):
    dataset_id = owner.add_dataset()
    path = DATA_DIRECTORY / "runs" / "clean.csv"
    owner.add_solution(dataset_id, path)
    run_linky(
        owner,
        server_url,
        "push",
        path,
        "--dataset",
        dataset_id,
        "--name",
        "Timed",
        "--seconds",
        1.5,
        "--peak-mb",
        800,
    )
    table = owner.get(f"datasets/{dataset_id}/runs/table/", metric="seconds", form="markdown").text
    assert "| Timed | 1.50 |" in table
    assert "| not reported |" in table
    assert owner.get_json(f"datasets/{dataset_id}/runs/")["groups"][1]["costs"]["peak_mb"]["mean"] == 800


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(EXPERIMENT, id="tuned"),
        pytest.param(NOISY_EXPERIMENT, id="noisy", marks=pytest.mark.long),
    ],
)
def test_an_experiment_on_a_server_gives_the_local_figures(owner, server_url, tmp_path, text):
    generate(tmp_path / "study", 100)
    (tmp_path / "experiment.toml").write_text(text)
    for name, flags in {"local": ["--cache", "cache"], "remote": ["--cache", "cache", "--server"]}.items():
        run_linky(owner, server_url, "experiment", "experiment.toml", "--out", name, *flags, cwd=tmp_path)
    local, remote = (
        pl.read_csv(tmp_path / name / "results.csv").drop("seconds", "peak_mb")
        for name in ("local", "remote")
    )
    assert set(local["status"]) == {"ok"}
    assert remote.rows() == local.rows()
    (dataset,) = [entry for entry in owner.get_json("datasets/")["results"] if entry["name"] == "study"]
    groups = {group["label"]: group for group in owner.get_json(f"datasets/{dataset['id']}/runs/")["groups"]}
    assert groups["isorank (tuned)"]["mean"]["mrr"] == pytest.approx(local["mrr"][0])
