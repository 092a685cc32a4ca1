"""`linky experiment`, run as a user runs it."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import polars as pl
import psutil
import pytest

import linkage
from linkage.splitting import draw_splits
from tests.utils.wait import wait_until

PYTHON = shlex.quote(sys.executable)
# Logs its input, and counts common neighbours. The mode "bad" reverses its rankings.
MODEL = """
import json, os, sys, time
import numpy as np
from helper import SCALE

arrays_path, output_path, mode, log_path = sys.argv[1:]
arrays = np.load(arrays_path)
with open(log_path, "a") as log:
    call = {"mode": mode, "pid": os.getpid(), "keys": list(arrays), "train": arrays["train_pairs"].tolist()}
    print(json.dumps(call), file=log)
if mode == "crash":
    sys.exit("cannot link " + arrays["source_ids"][0])
while mode == "wait" and not os.path.exists("resume"):
    time.sleep(0.05)
profiles = []
for column, side in enumerate(("source", "target")):
    adjacency = np.zeros((60, 60))
    adjacency[tuple(arrays[side + "_edge_index"])] = 1
    profiles.append(adjacency[:, arrays["train_pairs"][:, column]])
np.save(output_path, (-SCALE if mode == "bad" else SCALE) * profiles[0] @ profiles[1].T)
"""
PLUGIN = """
import os
from dataclasses import dataclass
from pathlib import Path
import numpy as np, polars as pl
from linkage.methods.method import Method, Parameters, parameter

@dataclass(frozen=True)
class Settings(Parameters):
    megabytes: int = parameter(0, "", "")

def run(task, parameters):
    if parameters.megabytes < 0:
        os.kill(os.getpid(), 9)
    np.ones(parameters.megabytes * 10**6, np.uint8)
    Path(__file__).with_name("training.json").write_text(str(task.training.to_numpy().tolist()))
    return task.training.with_columns(score=1.0)

METHOD = Method("Probe", "", (), Settings, run)
"""
FULL_EXPERIMENT = f"""
datasets = ["study"]
metrics = ["mrr", "hits@30", "hits@2"]
[evaluation]
candidates = "all"
[[methods]]
name = "probe"
grid = {{ megabytes = [300, -1, 0] }}
[[methods]]
name = "tfidf"
[[methods]]
name = "<mine> & $co_"
command = "{PYTHON} model.py {{arrays}} {{output}} {{mode}} calls.log"
tune = {{ mode = ["bad", "good"] }}
[[methods]]
name = "broken"
command = "{PYTHON} model.py {{arrays}} {{output}} crash calls.log"
"""


class Project:
    def __init__(self, directory, study_directory, text):
        self.directory = directory
        shutil.copytree(study_directory, directory / "study")
        files = {"experiment.toml": text, "model.py": MODEL, "helper.py": "SCALE = 1", "probe.py": PLUGIN}
        for name, content in files.items():
            (directory / name).write_text(content)

    def start_command(self, *arguments):
        arguments = arguments or ("experiment.toml", "--out", "results")
        environment = os.environ | {"LINKY_METHODS": str(self.directory / "probe.py")}
        command = [sys.executable, "-m", "linky", "experiment", "--cache", "cache", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.directory, env=environment, text=True, **pipes)

    def run_command(self, *arguments, expected_status=0):
        process = self.start_command(*arguments)
        stdout, stderr = process.communicate()
        assert process.returncode == expected_status, stderr
        return stdout + stderr

    def read_calls(self):
        path = self.directory / "calls.log"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def read_results(self):
        return pl.read_csv(self.directory / "results/results.csv")


def describe_command(name, mode):
    command = f"{PYTHON} model.py {{arrays}} {{output}} {mode} calls.log"
    return f'[[methods]]\nname = "{name}"\ncommand = "{command}"\n'


@pytest.fixture(scope="module")
def finished_experiment(tmp_path_factory, study_directory):
    project = Project(tmp_path_factory.mktemp("project"), study_directory, FULL_EXPERIMENT)
    project.output = project.run_command()
    return project


def test_metrics_equal_those_of_the_library(finished_experiment, study):
    row = finished_experiment.read_results().row(by_predicate=pl.col("method") == "tfidf", named=True)
    solution = linkage.link(study, "tfidf")
    for k, key in ((30, "hits@30"), (2, "hits@2"), (None, "mrr")):
        assert row[key] == pytest.approx(linkage.score(study, solution, candidates="all", k=k).metrics[key])
    assert list(row)[:12] == [
        "dataset", "method", "variant", "split", "seed", "noise", "noise_level",
        "mrr", "hits@30", "hits@2", "seconds", "peak_mb",
    ]  # fmt: skip


def test_a_crash_is_a_marked_cell(finished_experiment):
    assert finished_experiment.read_results()["status"].to_list() == [
        "ok",
        "failed",
        "ok",
        "ok",
        "ok",
        "failed",
    ]
    assert "| broken | failed |" in (finished_experiment.directory / "results/tables/mrr.md").read_text()
    assert "cannot link secret-source" in finished_experiment.output
    assert "left] " in finished_experiment.output


def test_peak_memory_is_that_of_the_run(finished_experiment):
    large, _, small, _, command, _ = finished_experiment.read_results()["peak_mb"]
    assert large - small == pytest.approx(300, abs=25)
    assert command < 60


def test_tuning_uses_the_valid_pairs_and_then_trains_on_all(finished_experiment, study):
    split = study.splits["default"]
    bad_trial, good_trial, final, _ = finished_experiment.read_calls()
    training = set(split.training.rows())
    assert set(map(tuple, bad_trial["train"])) == training - set(split.validation.rows())
    assert good_trial["train"] == bad_trial["train"]
    assert final["mode"] == "good"
    assert set(map(tuple, final["train"])) == training
    assert final["train"] == json.loads((finished_experiment.directory / "training.json").read_text())
    assert "test_pairs" not in final["keys"]
    assert finished_experiment.read_results()["selected"].drop_nulls().to_list() == ["mode=good"]


def test_results_have_no_data_about_people(finished_experiment, study):
    files = {
        path.name: path.read_bytes() for path in (finished_experiment.directory / "results").rglob("*.*")
    }
    assert {"time.pdf", "time.svg", "training-fraction.svg", "seconds.tex", "manifest.json"} <= set(files)
    for content in files.values():
        assert b"secret-" not in content
        assert study.source.identities["username"][0].encode() not in content
    assert b"<mine>" not in files["index.html"]
    assert rb"\textless{}mine\textgreater{} \& \$co\_" in files["mrr.tex"]


def test_a_dry_run_lists_the_runs_and_what_is_cached(finished_experiment):
    lines = finished_experiment.run_command("experiment.toml", "--dry-run").splitlines()
    assert "tfidf on study, default, seed 0: cached" in lines
    assert "broken on study, default, seed 0" in lines
    assert len(finished_experiment.read_calls()) == 4


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.long)])
def test_a_rerun_resumes_and_verification_repeats_everything(tmp_path, study_directory, stop_signal):
    text = 'datasets = ["study"]\n' + describe_command("first", "good") + describe_command("second", "wait")
    project = Project(tmp_path, study_directory, text)
    process = project.start_command()
    wait_until(lambda: len(project.read_calls()) == 2, timeout=120)
    process.send_signal(stop_signal)
    process.communicate()
    wait_until(lambda: not psutil.pid_exists(project.read_calls()[1]["pid"]), timeout=30)
    (tmp_path / "resume").touch()
    project.run_command()
    assert [call["mode"] for call in project.read_calls()] == ["good", "wait", "wait"]

    assert "All 2 runs were reproduced." in project.run_command("--verify", "results")
    assert len(project.read_calls()) == 5

    (tmp_path / "helper.py").write_text("SCALE = -1")
    assert "cached" not in project.run_command("experiment.toml", "--dry-run")
    report = project.run_command("--verify", "results", expected_status=1)
    assert "method first: the checksum differs." in report
    assert f"first on study, default, seed 0: mrr was {project.read_results()['mrr'][0]}, and is " in report


def test_changed_data_is_not_reused(finished_experiment, tmp_path, study_directory):
    project = Project(tmp_path, study_directory, FULL_EXPERIMENT)
    arguments = ("experiment.toml", "--dry-run", "--cache", str(finished_experiment.directory / "cache"))
    (tmp_path / "probe.py").write_text(PLUGIN + "# edited")
    assert project.run_command(*arguments).count(": cached") == 1
    edges = tmp_path / "study/source/edges.csv"
    pl.read_csv(edges)[1:].write_csv(edges)
    assert ": cached" not in project.run_command(*arguments)


@pytest.mark.long
def test_fractions_noise_timeouts_and_unsuitable_runs(tmp_path, study_directory, study):
    text = (
        'datasets = ["study"]\ntrain_fractions = [0.1, 0.5]\nseeds = [3]\n[noise]\ntraining_pairs = [0.5]\n'
        '[[methods]]\nname = "cosine"\n'
        + describe_command("mine", "good")
        + describe_command("slow", "wait")
        + "timeout = 0.01\n"
    )
    project = Project(tmp_path, study_directory, text)
    for side in ("source", "target"):
        path = tmp_path / "study" / side / "identities.csv"
        pl.read_csv(path).select("id").write_csv(path)
    assert "exceeded its timeout" in project.run_command()
    results = project.read_results()
    assert results["status"].to_list() == ["unsuitable", "ok", "failed"] * 4
    assert results["noise_level"].to_list() == [0] * 6 + [0.5] * 6
    calls = [call for call in project.read_calls() if call["mode"] == "good"]
    assert calls[0]["train"] == draw_splits(study.truth, [0.1], seed=3)[0].split.training.to_numpy().tolist()
    assert calls[2]["train"] != calls[0]["train"]
    assert (tmp_path / "results/plots/noise-training_pairs.pdf").exists()


def test_other_files_are_never_overwritten(finished_experiment):
    output = finished_experiment.run_command("experiment.toml", "--out", "study", expected_status=1)
    assert "must be a new or empty directory" in output
