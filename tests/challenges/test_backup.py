"""A challenge in a backup."""

import io
import zipfile

import polars as pl
import pytest

from tests.compatibility.installation import HttpClient, Installation
from tests.utils.challenges import accept_invitation, build_leaky_files, create_challenge
from tests.utils.factories import generate_png
from tests.utils.files import build_upload


@pytest.mark.long
def test_a_restored_challenge_keeps_its_pseudonyms_labels_and_submissions(tmp_path):
    original = Installation(tmp_path / "original")
    tokens = [original.run_command("token", name) for name in ("owner", "participant")]
    with original.run_services("web", "short", "long") as base_url:
        owner, participant = (HttpClient(base_url, token) for token in tokens)
        challenge = create_challenge(owner, owner.add_dataset(build_leaky_files(generate_png())))
        assert accept_invitation(participant, challenge.create_invitation()).status_code == 200
        archive = zipfile.ZipFile(io.BytesIO(participant.get(f"{challenge.route}download/").content))
        sources, targets = (
            pl.read_csv(archive.read(f"{side}/identities.csv")).sort("username")["id"]
            for side in ("source", "target")
        )
        table = pl.DataFrame({"source": sources, "target": targets, "score": 1}).write_csv()

        def submit_solution():
            route = f"{challenge.route}submissions/"
            participant.wait_for_success(participant.post(route, name="Run", file=build_upload(table)))

        submit_solution()
        leaderboard = participant.get_json(f"{challenge.route}leaderboard/")["results"]
        original.run_command("backup", tmp_path / "backup")

    restored = Installation(tmp_path / "restored")
    restored.run_command("restore", tmp_path / "backup")
    with restored.run_services("web", "short", "long") as participant.base_url:
        assert participant.get_json(f"{challenge.route}leaderboard/")["results"] == leaderboard != []
        submit_solution()
        submissions = participant.get_json(f"{challenge.route}submissions/")["results"]
        assert len(submissions) == 2
        assert participant.get_json(f"{challenge.route}leaderboard/")["results"][0]["score"] == 1
