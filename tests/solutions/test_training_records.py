"""Test that the server never ranks a solution on pairs that it trained on."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

import linkage
from linkage.io.solutions.training import serialize_training_record
from linkage.training_record import ID_PAIRS_SCHEMA, TrainingRecord
from linky.cli.main import main
from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY, build_upload, read_download

LEAK_COLUMN = DATA_DIRECTORY / "faults" / "leak-column"


@pytest.fixture(scope="module")
def study(workers):
    """Return a user, and a dataset with the splits `default` and `train80-seed0`."""
    user = UserClient()
    dataset = user.add_dataset(LEAK_COLUMN, "Study")
    assert user.post(f"datasets/{dataset}/splits/", shares=[0.8]).status_code < 300
    return user, dataset


@pytest.fixture
def run_remote(study, server_url, capsys):
    def run_command(*argv):
        capsys.readouterr()
        status = main([*map(str, argv), "--server", server_url, "--token", study[0].token])
        return status, capsys.readouterr()

    return run_command


def link_on_copy(tmp_path, seed):
    """Return the solution of a run under a split with 80% training pairs, which is named `default`."""
    copy = shutil.copytree(LEAK_COLUMN, tmp_path / "copy")
    assert main(["split", str(copy), "--share", "0.8", "--seed", str(seed), "--out", str(tmp_path)]) == 0
    (tmp_path / f"train80-seed{seed}.csv").replace(copy / "truth.csv")
    assert main(["link", str(copy), "--method", "cnl", "--out", str(tmp_path / "run.csv")]) == 0
    return tmp_path / "run.csv"


def test_push_identifies_the_split_by_its_pairs(run_remote, tmp_path):
    run = link_on_copy(tmp_path, seed=0)
    status, output = run_remote("push", run, "--dataset", "Study", "--split", "default")
    assert status == 1
    assert "Its training pairs are those of the split 'train80-seed0'" in output.err
    status, output = run_remote("push", run, "--dataset", "Study", "--json")
    assert (status, json.loads(output.out)["trained_on"]) == (0, "train80-seed0")


def test_push_rejects_pairs_that_no_split_has(run_remote, tmp_path):
    run = link_on_copy(tmp_path, seed=1)
    status, output = run_remote("push", run, "--dataset", "Study", "--split", "train80-seed0")
    assert status == 1
    assert "of the 60 test pairs of the split 'train80-seed0'" in output.err


def test_pulled_arrays_are_masked_and_their_fingerprint_is_checked(run_remote, tmp_path):
    _, output = run_remote("pull", "Study", "--arrays", tmp_path / "study.npz", "--split", "train80-seed0")
    assert "masked the key column 'person_id'" in output.err
    with np.load(tmp_path / "study.npz") as arrays:
        labels = {name: arrays[name] for name in ("source_ids", "target_ids", "training_fingerprint")}
    np.savez(tmp_path / "run.npz", scores=np.random.default_rng(0).random((300, 300)), **labels)
    argv = ["push", tmp_path / "run.npz", "--dataset", "Study", "--rows", "source", "--split"]
    status, output = run_remote(*argv, "default")
    assert (status, "The solution trained on" in output.err) == (1, True)
    assert run_remote(*argv, "train80-seed0")[0] == 0


def test_download_keeps_its_training_pairs_offline_and_when_uploaded_again(study, tmp_path):
    user, dataset = study
    body = {"name": "CNL", "method": "cnl", "split": "train80-seed0", "parameters": {"top_k": 3}}
    solution = user.wait_for_success(user.post(f"datasets/{dataset}/solutions/", **body))
    assert "masked the key column" in user.page_client.get(f"/solutions/{solution}/").text
    route = f"solutions/{solution}/download/"
    (tmp_path / "run.zip").write_bytes(read_download(user.get(route, with_training=True)))
    (tmp_path / "run.csv").write_bytes(read_download(user.get(route)))
    content = linkage.read_dataset(LEAK_COLUMN)
    with pytest.raises(linkage.InputError, match="The solution trained on"):
        linkage.score(content, linkage.read_solution(tmp_path / "run.zip", content))
    for name in ("run.zip", "run.csv"):
        for split in ("default", "none"):
            job = user.wait_for_job(user.submit_solution(dataset, tmp_path / name, split=split))
            assert "The solution trained on" in job["error"]
        user.add_solution(dataset, tmp_path / name, split="train80-seed0")
    user.add_solution(dataset, tmp_path / "run.zip", split="all-confirmed")


def test_pair_outside_the_split_is_rejected_unless_its_identity_is_unknown(owner):
    dataset = owner.add_dataset(
        {
            "source/identities.csv": "id\n1\n2\n3\n",
            "target/identities.csv": "id\na\nb\nc\n",
            "truth.csv": "source,target,split\n1,a,train\n2,b,test\n",
        }
    )

    def submit_with_record(content):
        record = build_upload(content, "run.csv.training.json")
        return owner.submit_solution(dataset, "source,target,score\n2,b,1\n", training=record)

    def serialize_pairs(*pairs):
        frame = pl.DataFrame(pairs, ID_PAIRS_SCHEMA, orient="row")
        return serialize_training_record(TrainingRecord.from_pairs(frame))

    response = submit_with_record(serialize_pairs(("1", "a"), ("3", "c")))
    assert (response.status_code, "1 pairs that are not training" in response.json()["detail"]) == (400, True)
    response = submit_with_record("[1")
    assert (response.status_code, "not a training record" in response.json()["detail"]) == (400, True)
    owner.wait_for_success(submit_with_record(serialize_pairs(("1", "a"), ("erased", "c"))))
