"""Creating a challenge, joining it, submitting within its limits, and its ranking."""

import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import requests
from django.utils import timezone

from accounts.models import Workspace
from challenges.models import Submission
from datasets.jobs.retries import MAX_CRASHES, recover_lost_jobs
from datasets.models import Job
from tests.utils.challenges import TEST_INDICES, accept_invitation, create_challenge
from tests.utils.clients import TokenClient, UserClient


def get_remaining_submissions(challenge, participant):
    return participant.get_json(f"{challenge.route}team/")["remaining_submissions"]


def test_ranking_switches_to_the_private_score_of_the_selected_entry(challenge):
    overfitter, solver = challenge.add_participant(), challenge.add_participant()
    assert solver.patch(f"{challenge.route}team/", team="Solvers").json()["team"] == "Solvers"
    assert overfitter.patch(f"{challenge.route}team/", team="SOL vers").status_code == 400
    public, private = challenge.read_part("public"), challenge.read_part("private")
    challenge.add_submission(overfitter, challenge.build_run(public))
    challenge.add_submission(overfitter, challenge.build_run(private))
    challenge.add_submission(solver, challenge.build_run(public[:9]))
    selected_id = challenge.add_submission(solver, challenge.build_run(public[:6] + private[:21]))
    assert [row["public_score"] for row in challenge.list_submissions(solver)] == [0.5, 0.75]
    assert challenge.get_ranking(solver) == [(1, "Team 1", 1), (2, "Solvers", 0.75)]
    solver.patch(f"{challenge.route}team/", selected_submission=selected_id)
    assert challenge.get_ranking(solver) == [(1, "Team 1", 1), (2, "Solvers", 0.5)]

    challenge.close_challenge()
    leaderboard = overfitter.get_json(f"{challenge.route}leaderboard/")
    assert challenge.get_ranking(solver) == [(1, "Solvers", 0.75), (2, "Team 1", 0)]
    assert [row["better_than"] for row in leaderboard["results"]] == [["Team 1"], []]
    # Wilson's interval for 21 of 28.
    assert (leaderboard["part"], leaderboard["results"][0]["interval"]) == ("private", [0.5664, 0.8732])
    late_responses = [
        challenge.post_submission(solver, "source,target,score\n"),
        solver.patch(f"{challenge.route}team/", selected_submission=None),
        challenge.owner.patch(challenge.route, closes=None),
    ]
    assert [response.json()["code"] for response in late_responses] == ["not_open"] * 3

    solution = challenge.owner.get_json(f"solutions/{selected_id}/")
    assert solution["metrics"]["prec@1"] == 27 / 40
    assert solution["variant"] == f"submitted by {solver.researcher}"
    actions = challenge.owner.workspace.audit_entries.filter(subject_id=challenge.id).values_list("action")
    assert {action for (action,) in actions} == {
        "challenge.created", "challenge.downloaded", "challenge.closed",
        "participant.joined", "participant.changed", "submission.created",
    }  # fmt: skip


def test_a_matrix_in_the_order_of_the_download_is_scored(challenge):
    participant = challenge.add_participant()
    archive = challenge.download_archive(participant)
    source, target = (
        pl.read_csv(archive.read(f"{side}/identities.csv"))["username"].str.slice(1).to_numpy()
        for side in ("source", "target")
    )
    np.save(content := io.BytesIO(), (source[:, None] == target).astype(float))
    challenge.add_submission(
        participant, content.getvalue(), file_name="run.npy", order="dataset", rows="source"
    )
    assert challenge.get_ranking() == [(1, "Team 1", 1)]


def test_only_valid_submissions_count_towards_the_daily_and_total_limits(shared_dataset):
    challenge = create_challenge(*shared_dataset, daily_limit=1, total_limit=2)
    participant = challenge.add_participant()
    job = participant.wait_for_job(
        challenge.post_submission(participant, "source,target,score\nid10,id10,1\n")
    )
    assert "'id10' is not an id of the source network" in job["error"]
    assert [(row["state"], row["error"]) for row in challenge.list_submissions(participant)] == [
        ("failed", job["error"])
    ]
    run = challenge.build_run(TEST_INDICES)
    for expected_limit in ("daily submission limit of 1", "total submission limit of 2"):
        challenge.add_submission(participant, run)
        response = challenge.post_submission(participant, run)
        assert (response.status_code, response.json()["code"]) == (409, "over_limit")
        assert expected_limit in response.json()["detail"]
        submissions = Submission.objects.filter(participant__challenge=challenge.id)
        submissions.update(created=timezone.now() - timedelta(days=1))

    challenge.remove_participant(participant)
    assert challenge.get_ranking() == []
    accept_invitation(participant, challenge.create_invitation())
    assert get_remaining_submissions(challenge, participant) == {"today": 0, "total": 0}


def test_parallel_requests_cannot_exceed_the_limit(shared_dataset, server_url):
    challenge = create_challenge(*shared_dataset, total_limit=2)
    participant = challenge.add_participant()
    run = challenge.build_run(TEST_INDICES)

    def post_submission(index):
        return requests.post(
            f"{server_url}/api/v1/{challenge.route}submissions/",
            {"name": f"Run {index}"},
            files={"file": ("run.csv", run)},
            headers={"Authorization": f"Bearer {participant.token}"},
        ).status_code

    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(post_submission, range(8))) == [202] * 2 + [409] * 6


def test_a_submission_lost_to_crashes_is_refunded_and_shows_no_score(isolated_challenge):
    challenge = isolated_challenge
    participant = challenge.add_participant()
    challenge.owner.set_job_limit(0)
    response = challenge.post_submission(participant, challenge.build_run(TEST_INDICES)).json()
    assert get_remaining_submissions(challenge, participant) == {"today": 9, "total": 99}
    # The state that a worker leaves if it is killed between scoring and publishing, on the last attempt.
    Submission.objects.filter(pk=response["id"]).update(stored_score=1)
    assert challenge.list_submissions(participant)[0]["public_score"] is None
    heartbeat = timezone.now() - timedelta(hours=1)
    Job.objects.filter(pk=response["job"]).update(
        state="running", crashes=MAX_CRASHES - 1, heartbeat=heartbeat
    )
    recover_lost_jobs()
    (submission,) = challenge.list_submissions(participant)
    assert (submission["state"], submission["public_score"]) == ("failed", None)
    assert get_remaining_submissions(challenge, participant) == {"today": 10, "total": 100}


def test_submissions_count_towards_the_quota_without_revealing_its_usage(isolated_challenge):
    challenge = isolated_challenge
    participant = challenge.add_participant()
    run = challenge.build_run(TEST_INDICES)
    Workspace.objects.filter(pk=challenge.owner.workspace.pk).update(storage_gb=1e-6)
    response = challenge.post_submission(participant, run)
    assert response.status_code == 413
    assert not any(character.isdigit() for character in response.json()["detail"])
    assert challenge.owner.post(f"datasets/{challenge.dataset}/challenges/", name="Second").status_code == 413


def test_a_challenge_opens_and_closes_at_its_times(shared_dataset):
    now = timezone.now()
    challenge = create_challenge(
        *shared_dataset, opens=now + timedelta(hours=1), closes=now + timedelta(hours=2)
    )
    participant = challenge.add_participant()
    run = challenge.build_run(TEST_INDICES)
    for response in (
        participant.get(f"{challenge.route}download/"),
        challenge.post_submission(participant, run),
    ):
        assert (response.status_code, response.json()["detail"][:22]) == (409, "The challenge opens at")
    assert challenge.owner.patch(challenge.route, opens=now).json()["state"] == "open"
    challenge.add_submission(participant, run)
    assert challenge.owner.patch(challenge.route, closes=now).json()["state"] == "closed"
    assert participant.get_json(f"{challenge.route}leaderboard/")["part"] == "private"


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"split": "absent"}, "no split 'absent'"),
        ({"metric": "hits@0"}, "got 'hits@0'"),
        ({"ties": "best"}, "ties"),
        ({"daily_limit": 0}, "daily_limit"),
        ({"public_fraction": 1}, "public_fraction"),
        ({"closes": "2020-01-01T00:00"}, "closes must be in the future"),
        ({"opens": "2999-01-02T00:00", "closes": "2999-01-01T00:00"}, "closes must be after opens"),
        ({"split": "none"}, "10 pairs would be training pairs of one challenge and test pairs of another"),
    ],
)
def test_invalid_settings_are_rejected(challenge, fields, expected_message):
    response = challenge.owner.post(f"datasets/{challenge.dataset}/challenges/", name="New", **fields)
    assert (response.status_code, expected_message in response.json()["detail"]) == (400, True), (
        response.json()
    )


def test_the_metric_and_the_split_are_fixed(challenge):
    assert list(challenge.owner.patch(challenge.route, metric="mrr", split="none").json()["fields"]) == [
        "metric",
        "split",
    ]


def test_an_invitation_admits_its_number_of_non_members(challenge):
    url = challenge.create_invitation(uses=2)
    first, second, third = (UserClient() for _ in range(3))
    editor = UserClient("editor").join_workspace(challenge.owner.workspace, "editor")
    assert "cannot compete" in accept_invitation(editor, url).json()["detail"]
    expected = {"id": challenge.id, "name": "Workshop", "url": f"/{challenge.route}"}
    assert accept_invitation(first, url).json() == accept_invitation(first, url).json() == expected
    assert first.researcher.memberships.count() == 1
    assert challenge.owner.get_json(f"workspaces/{challenge.owner.workspace.pk}/invitations/")["count"] == 0
    challenge.remove_participant(first)
    assert [accept_invitation(user, url).status_code for user in (first, second, third)] == [400, 200, 404]
    second.join_workspace(challenge.owner.workspace, "viewer")
    assert challenge.post_submission(second, "source,target,score\n").status_code == 403


def test_a_participants_token_keeps_its_scope(challenge):
    participant = challenge.add_participant()
    statuses = []
    for scope in ({"read_only": True}, {"workspace": participant.workspace.pk}):
        client = TokenClient(participant.post("tokens/", name="Limited", **scope).json()["token"])
        responses = [client.get(challenge.route), challenge.post_submission(client, "source,target,score\n")]
        statuses.append([response.status_code for response in responses])
    assert statuses == [[200, 403], [404, 404]]
