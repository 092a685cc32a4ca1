"""`linky pull --challenge` and `linky push --challenge`."""

import json

import polars as pl
import pytest

import linkage
from linky.cli.main import main
from tests.utils.challenges import TEST_INDICES


@pytest.fixture
def run_command(challenge, server_url, monkeypatch, capsys):
    monkeypatch.setenv("LINKY_URL", server_url)
    monkeypatch.setenv("LINKY_TOKEN", challenge.add_participant().token)

    def run_main(*args):
        status = main(list(map(str, args)))
        output = capsys.readouterr()
        assert status == 0, output.err
        return output.out

    return run_main


def test_a_participant_pulls_the_data_and_pushes_a_solution(challenge, run_command, tmp_path):
    run_command("pull", "--challenge", challenge.id, "--out", tmp_path / "data")
    assert pl.read_csv(tmp_path / "data" / "test_sources.csv").height == len(TEST_INDICES)
    source, target = (
        network.identities.select(pl.col("id").alias(side), index=pl.col("username").str.slice(1))
        for side, network in linkage.read_dataset(tmp_path / "data").networks.items()
    )
    source.join(target, on="index").select("source", "target", score=1).write_csv(tmp_path / "run.csv")
    submission = json.loads(run_command("push", tmp_path / "run.csv", "--challenge", challenge.id, "--json"))
    assert (submission["name"], submission["public_score"]) == ("run", 1)
    assert challenge.get_ranking() == [(1, "Team 1", 1)]
    # A repeated push returns the same submission.
    output = run_command("push", tmp_path / "run.csv", "--challenge", "Workshop")
    assert "Public Prec@1: 1.0000" in output
    assert "9 today, 99 in total" in output
