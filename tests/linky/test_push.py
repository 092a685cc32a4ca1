import json
import os
import shutil
import subprocess
import sys

import pytest

from linkage import InputError
from linky import client
from tests.utils.files import DATA_DIRECTORY, build_zip

SOLUTION_PATH = DATA_DIRECTORY / "runs" / "clean.csv"


@pytest.fixture
def run_push(owner, server_url):
    def run_command(*args, **variables):
        environment = os.environ | {"LINKY_URL": server_url, "LINKY_TOKEN": owner.token} | variables
        command = [sys.executable, "-m", "linky", "push", *map(str, args)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    return run_command


def test_pushing_a_directory_twice_is_idempotent_despite_new_mtimes(owner, run_push, server_url, tmp_path):
    directory = shutil.copytree(DATA_DIRECTORY / "tiny", tmp_path / "tiny")
    first = run_push(directory)
    os.utime(directory / "truth.csv", (0, 1e9))
    assert run_push(directory).stdout == first.stdout
    (dataset,) = owner.get_json("datasets/")["results"]
    assert (dataset["name"], first.stdout) == ("tiny", f"{server_url}/datasets/{dataset['id']}/\n")


def test_push_uploads_a_zip_to_the_named_workspace(owner, run_push, tmp_path):
    workspace_id = owner.post("workspaces/", name="Lab").json()["id"]
    (tmp_path / "study.zip").write_bytes(build_zip(DATA_DIRECTORY / "tiny"))
    dataset = json.loads(run_push(tmp_path / "study.zip", "--workspace", "Lab", "--json").stdout)
    assert (dataset["name"], dataset["workspace"], dataset["counts"]["true_pairs"]) == (
        "study",
        workspace_id,
        4,
    )


def test_push_prints_scores_and_duplicates_a_solution_only_with_again(owner, run_push):
    route = f"datasets/{owner.add_dataset()}/solutions/"
    stdout = run_push(SOLUTION_PATH, "--dataset", "Tiny").stdout
    repeated = json.loads(run_push(SOLUTION_PATH, "--dataset", "Tiny", "--json").stdout)
    (solution,) = owner.get_json(route)["results"]
    assert (repeated["id"], repeated["mrr"]) == (solution["id"], solution["metrics"]["mrr"])
    assert f"{solution['metrics']['mrr']:.3f}" in stdout
    assert "Truth version 1" in stdout
    run_push(SOLUTION_PATH, "--dataset", "Tiny", "--again", "--parameters", '{"epochs": 3}')
    assert [item["parameters"] for item in owner.get_json(route)["results"]] == [{}, {"epochs": 3}]


@pytest.mark.parametrize(
    ("args", "variables", "expected_message"),
    [
        ([DATA_DIRECTORY / "runs" / "refuse-nan.csv", "--dataset", "Tiny"], {}, "refuse-nan.csv, line"),
        ([SOLUTION_PATH, "--dataset", "Absent"], {}, "has access to no dataset 'Absent'"),
        ([SOLUTION_PATH], {}, "give --dataset"),
        (["absent.csv", "--dataset", "Tiny"], {}, "absent.csv: No such file"),
        ([SOLUTION_PATH, "--dataset", "Tiny"], {"LINKY_TOKEN": "linky_wrong"}, "token is unknown"),
        (
            [SOLUTION_PATH, "--dataset", "Tiny"],
            {"LINKY_URL": "no-scheme"},
            "must be a URL such as https://linky.example, got 'no-scheme'",
        ),
    ],
)
def test_push_reports_errors_without_a_traceback(owner, run_push, args, variables, expected_message):
    owner.add_dataset()
    result = run_push(*args, **variables)
    assert (result.returncode, result.stdout) == (1, "")
    assert expected_message in result.stderr
    assert "Traceback" not in result.stderr


def test_an_upload_is_retried_after_a_lost_response_without_a_duplicate(owner, server_url):
    route = f"datasets/{owner.add_dataset()}/solutions/"
    api_client = client.Client(server_url, owner.token)
    responses = []

    def drop_first_response(response, **options):
        responses.append(response.json())
        if len(responses) == 1:
            raise client.requests.ConnectionError

    api_client._session.hooks["response"].append(drop_first_response)
    accepted = api_client.upload_file(route, {"name": "Run"}, SOLUTION_PATH, "key")
    assert responses == [accepted, accepted]
    api_client.wait_for_job(accepted["job"], lambda *args: None)
    assert owner.get_json(route)["count"] == 1


def test_client_reports_a_response_that_is_not_from_the_api(owner, server_url):
    with pytest.raises(InputError, match="not a Linky API response"):
        client.Client(f"{server_url}/elsewhere", owner.token).get("datasets/")


def test_push_reads_a_solution_from_a_pipe(owner, server_url):
    owner.add_dataset()
    command = [sys.executable, "-m", "linky", "push", "/dev/stdin", "--dataset", "Tiny", "--json"]
    environment = os.environ | {"LINKY_URL": server_url, "LINKY_TOKEN": owner.token}
    stdout = subprocess.check_output(command, env=environment, input=SOLUTION_PATH.read_bytes())
    assert json.loads(stdout)["rows"] == len(SOLUTION_PATH.read_text().splitlines()) - 1


def test_uploads_and_downloads_report_their_progress(owner, server_url, tmp_path):
    api_client = client.Client(server_url, owner.token)
    fractions = {"Uploading": [], "Downloading": []}
    (tmp_path / "up.zip").write_bytes(build_zip(DATA_DIRECTORY / "tiny") + bytes(50_000))

    def record_progress(fraction, activity):
        fractions.get(activity, []).append(fraction)

    accepted = api_client.upload_file(
        "datasets/", {"name": "Tiny"}, tmp_path / "up.zip", "key", record_progress
    )
    api_client.wait_for_job(accepted["job"], record_progress)
    api_client.download_file(f"datasets/{accepted['id']}/download/", tmp_path / "down.zip", record_progress)
    assert 0 < fractions["Uploading"][0] < fractions["Uploading"][-1] == fractions["Downloading"][-1] == 1
