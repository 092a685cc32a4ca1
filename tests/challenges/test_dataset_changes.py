"""Edits, erasures and deletions in the dataset of a running challenge."""

import polars as pl

from accounts.models import Invitation
from challenges.labels import get_labels_name, read_labels
from challenges.models import Challenge
from datasets.models import Dataset
from datasets.storage import files
from tests.utils.challenges import TEST_INDICES, accept_invitation
from tests.utils.clients import UserClient
from tests.utils.files import build_upload


def test_an_editor_cannot_change_the_ranking_or_remove_an_entry(isolated_challenge):
    challenge = isolated_challenge
    owner = challenge.owner
    editor = UserClient("editor").join_workspace(owner.workspace, "editor")
    participant = challenge.add_participant()
    run = challenge.build_run(TEST_INDICES)
    submission_id = challenge.add_submission(participant, run)
    pairs = [{"source": f"id{i}", "target": f"id{i}", "status": "rejected"} for i in TEST_INDICES[1:]]
    assert editor.post(f"datasets/{challenge.dataset}/truth/", pairs=pairs).status_code < 300
    assert editor.patch(f"solutions/{submission_id}/", name="Renamed").status_code == 200
    owner.wait_for_all_jobs()
    owner.set_job_limit(0)
    job_id = challenge.post_submission(participant, run).json()["job"]
    split = Dataset.objects.get(pk=challenge.dataset).splits.get()
    responses = [
        editor.delete(f"solutions/{submission_id}/"),
        editor.delete(f"datasets/{challenge.dataset}/"),
        editor.post(f"jobs/{job_id}/cancel/"),
        editor.delete(f"datasets/{challenge.dataset}/splits/{split.pk}/?with_solutions=true"),
    ]
    assert [response.status_code for response in responses] == [403, 403, 403, 409]
    assert "The challenge 'Workshop' uses the split" in responses[-1].json()["detail"]
    assert owner.post(f"jobs/{job_id}/cancel/").json()["state"] == "cancelled"
    challenge.close_challenge()
    assert challenge.get_ranking() == [(1, "Team 1", 1)]

    assert owner.delete(f"solutions/{submission_id}/").status_code == 204
    submissions = challenge.list_submissions(participant)
    assert [(row["name"], row["state"]) for row in submissions] == [("Run", "failed"), ("Run", "deleted")]
    assert participant.get_json(f"{challenge.route}team/")["remaining_submissions"]["total"] == 99
    assert owner.workspace.audit_entries.filter(action="submission.deleted").count() == 2
    assert challenge.get_ranking() == []


def test_an_erasure_reaches_the_challenge_and_reveals_no_pair(isolated_challenge):
    challenge = isolated_challenge
    owner = challenge.owner
    participant = challenge.add_participant()
    public, private = challenge.read_part("public"), challenge.read_part("private")
    ids = challenge.read_ids()
    run = challenge.build_run(public[:6] + private)
    challenge.add_submission(participant, run)
    owner.patch(challenge.route, description=f"Thanks to @t{private[0]}")
    erased = [("source", public[-1]), ("target", public[-2]), ("target", private[0]), ("target", 0)]
    identities = [{"side": side, "id": f"id{index}"} for side, index in erased]
    owner.wait_for_success(
        owner.post(f"datasets/{challenge.dataset}/identities/erase/", identities=identities)
    )
    owner.wait_for_all_jobs()

    erased_names = {f"{side[0]}{index}" for side, index in erased}
    assert challenge.read_ids() == {name: id for name, id in ids.items() if name not in erased_names}
    archive = challenge.download_archive(participant)
    # The sources of the erased targets are still listed.
    assert set(pl.read_csv(archive.read("test_sources.csv"))["source"]) == {
        ids[f"s{index}"] for index in TEST_INDICES if index != public[-1]
    }
    assert pl.read_csv(archive.read("truth.csv")).height == 9
    labels = read_labels(Challenge.objects.get(pk=challenge.id))
    assert not any(index in labels[side] for side, index in erased)
    details = participant.get_json(challenge.route)
    assert (details["description"], bool(details["data_changed"])) == ("Thanks to", True)

    job = participant.wait_for_job(challenge.post_submission(participant, run))
    assert "erased" in job["outcome"]
    assert [row["public_score"] for row in challenge.list_submissions(participant)] == [0.6, 0.6]
    assert challenge.get_ranking() == [(1, "Team 1", 0.6)]
    challenge.close_challenge()
    assert challenge.get_ranking() == [(1, "Team 1", 1)]


def test_an_added_part_is_masked_and_announced(isolated_challenge):
    challenge = isolated_challenge
    owner = challenge.owner
    participant = challenge.add_participant()
    challenge.add_submission(participant, challenge.build_run(TEST_INDICES))
    file = build_upload("author,text\nid20,New post by @t20\n", "posts.csv")
    owner.wait_for_success(owner.post(f"datasets/{challenge.dataset}/parts/", file=file, part="source/posts"))
    posts = pl.read_csv(challenge.download_archive(participant).read("source/posts.csv"))
    assert (challenge.read_ids()["s20"], "New post by") in posts.select("author", "text").rows()
    assert "The data changed on" in participant.page_client.get(f"/{challenge.route}").text
    assert owner.workspace.audit_entries.get(action="challenge.data_changed").detail == "parts added"
    assert challenge.get_ranking() == [(1, "Team 1", 1)]


def test_deleting_a_challenge_keeps_its_solutions_and_frees_its_storage(challenge):
    owner = challenge.owner
    participant = challenge.add_participant()
    submission_id = challenge.add_submission(participant, challenge.build_run(TEST_INDICES))
    url = challenge.create_invitation()
    row = Challenge.objects.select_related("dataset").get(pk=challenge.id)
    assert owner.delete(challenge.route).status_code == 204
    assert not files.file_exists(get_labels_name(row))
    assert (
        Dataset.objects.get(pk=challenge.dataset).stored_bytes == row.dataset.stored_bytes - row.stored_bytes
    )
    assert (
        participant.get(challenge.route).status_code,
        accept_invitation(participant, url).status_code,
    ) == (
        404,
        404,
    )
    assert owner.get_json(f"solutions/{submission_id}/")["metrics"]["prec@1"] == 1


def test_deleting_the_dataset_deletes_its_challenges(isolated_challenge):
    challenge = isolated_challenge
    owner = challenge.owner
    participant = challenge.add_participant()
    submission_id = challenge.add_submission(participant, challenge.build_run(TEST_INDICES))
    participant.patch(f"{challenge.route}team/", selected_submission=submission_id)
    challenge.create_invitation()
    assert owner.delete(f"datasets/{challenge.dataset}/").status_code == 204
    assert participant.get_json("challenges/")["count"] == 0
    assert not Invitation.objects.filter(workspace=owner.workspace).exists()
    assert "Workshop" not in str(owner.get_json(f"workspaces/{owner.workspace.pk}/audit/"))
