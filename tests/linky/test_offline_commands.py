import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from linkage import read_dataset
from tests.utils.files import DATA_DIRECTORY

TINY = DATA_DIRECTORY / "tiny"
RUNS = DATA_DIRECTORY / "runs"
LINKY_COMMAND = [sys.executable, "-m", "linky"]


def run_linky(*args):
    return subprocess.run([*LINKY_COMMAND, *map(str, args)], capture_output=True, text=True)


def assert_command_failed(result, expected_message):
    assert (result.returncode, result.stdout) == (1, "")
    assert expected_message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.long
def test_generate_link_and_score_run_as_a_pipeline(tmp_path):
    dataset = tmp_path / "new/dataset"
    output_path = tmp_path / "out.csv"
    assert run_linky("generate", dataset, "--identities", 50, "--seed", 3).returncode == 0
    assert len(read_dataset(dataset).source) == 50
    link_result = run_linky(
        "link", dataset, "--method", "baseline", "--out", output_path, "--top-k", 1, "--split", "none"
    )
    assert (link_result.returncode, link_result.stdout, link_result.stderr) == (0, "", "")
    result = json.loads(run_linky("score", dataset, output_path, "--json", "--split", "none").stdout)
    assert (result["split"], result["total"], result["depth"]) == ("none", 30, 1)
    assert result["prec@1"] > 0.3
    assert "Split: default. Test pairs: 24." in run_linky("score", dataset, output_path).stdout


def test_generate_rejects_a_nonempty_directory(tmp_path):
    (tmp_path / "mine.txt").touch()
    assert_command_failed(run_linky("generate", tmp_path), "must be a new or empty directory")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_link_writes_plain_csv_with_ids_unchanged(tmp_path):
    run_linky("link", TINY, "--method", "baseline", "--out", tmp_path / "out.csv")
    expected = "source,target,score\n007,7,1.0\n9007199254740993,a,1.0\n9007199254740992,b,1.0\n"
    assert (tmp_path / "out.csv").read_text() == expected


def test_link_writes_its_record_beside_its_solution(tmp_path):
    output_path = tmp_path / "out.csv"
    record_path = tmp_path / "record.json"
    assert (
        run_linky("link", TINY, "--method", "baseline", "--out", output_path, "--record", record_path).stderr
        == ""
    )
    assert output_path.read_text().startswith("source,target,score\n007,7,")
    assert json.loads(record_path.read_text())["method"] == "baseline"


def test_link_needs_no_truth_and_sends_notes_to_stderr(tmp_path):
    directory = tmp_path / "dataset"
    files = {
        "source/identities.csv": "id,username\n1,ann\n2,bob\n",
        "source/spare.txt": "left over",
        "target/identities.csv": "id,username\na,ann\nb,bob\n",
    }
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    result = run_linky("link", directory, "--method", "baseline", "--out", "/dev/stdout")
    assert result.stdout.splitlines()[:2] == ["source,target,score", "1,a,1.0"]
    assert "spare.txt: not read" in result.stderr


@pytest.mark.parametrize(
    ("output_path", "expected_message"), [("absent/out.csv", "cannot be written"), (".", "is a directory")]
)
def test_link_rejects_an_unwritable_file_before_reading_the_dataset(tmp_path, output_path, expected_message):
    assert_command_failed(
        run_linky("link", tmp_path / "nothing", "--method", "baseline", "--out", tmp_path / output_path),
        expected_message,
    )


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--method", "magic"], "Choose one of: fusion, ulink"),
        (["--method", "baseline", "--top-k", "0"], "top_k must be in [1, 1000], got 0"),
        (["--method", "baseline", "--split", "other"], "no split 'other'"),
    ],
)
def test_a_failed_link_preserves_the_existing_output_file(tmp_path, options, expected_message):
    (tmp_path / "out.csv").write_text("earlier")
    assert_command_failed(run_linky("link", TINY, "--out", tmp_path / "out.csv", *options), expected_message)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_score_prints_a_table_with_its_basis():
    lines = run_linky("score", TINY, RUNS / "partial.csv").stdout.splitlines()
    assert lines[0] == "Split: none. Test pairs: 4."
    assert lines[-1].split()[-10:] == [*["0.5000"] * 5, "1", "2", "of", "4", "answered"]


def test_score_prints_one_json_line_per_solution():
    runs = [RUNS / "clean.csv", RUNS / "partial.csv"]
    clean, partial = map(json.loads, run_linky("score", TINY, *runs, "--json").stdout.splitlines())
    assert clean["mrr"] == pytest.approx(17 / 24)
    expected = {"prec@1": 0.5, "hits@3": 0.5, "hits@5": 0.5, "hits@10": 0.5, "answered": 2, "total": 4}
    assert partial.items() >= expected.items()


def test_score_accepts_distances_only_with_lower_is_better():
    args = ["score", TINY, RUNS / "refuse-distances.csv", "--json"]
    assert_command_failed(run_linky(*args), "--lower-is-better")
    assert json.loads(run_linky(*args, "--lower-is-better").stdout)["prec@1"] == 0.5


def test_score_prints_no_metrics_if_any_solution_is_missing(tmp_path):
    result = run_linky("score", TINY, RUNS / "clean.csv", tmp_path / "absent.csv")
    assert_command_failed(result, "absent.csv: cannot be read")


def test_score_imports_no_slow_module():
    command = [sys.executable, "-X", "importtime", *LINKY_COMMAND[1:], "score", TINY, RUNS / "clean.csv"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert imported & {"polars", "django", "numba", "scipy", "sklearn", "PIL"} == {"polars"}


def test_progress_is_displayed_on_a_terminal_and_then_cleared():
    master_fd, slave_fd = pty.openpty()
    command = [*LINKY_COMMAND, "score", TINY, RUNS / "clean.csv"]
    terminal_output = b""
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=slave_fd, env=environment):
        os.close(slave_fd)
        # On Linux, reading a closed pseudo-terminal raises OSError instead of returning EOF.
        with suppress(OSError), os.fdopen(master_fd, "rb", buffering=0) as output:
            while chunk := output.read(4096):
                terminal_output += chunk
    for activity in (b"Reading the truth", b"Scoring /", b"Testing the differences"):
        assert activity in terminal_output
    assert terminal_output.endswith(b"\x1b[2K")
