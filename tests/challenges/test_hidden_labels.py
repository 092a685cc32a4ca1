"""Nothing that a participant can fetch reveals a test pair."""

import re

import numpy as np
import polars as pl
import pytest

import linkage
from challenges.labels import get_labels_name, read_labels
from challenges.models import Challenge
from challenges.pseudonyms import compute_pseudonyms, find_id_copies, pseudonymize_network
from datasets.storage import files
from linkage.dataset import EDGES_SCHEMA, PROFILE_SCHEMA, conform_to_schema
from tests.utils.challenges import IDENTITY_COUNT, TEST_INDICES, TRAINING_COUNT, create_challenge
from tests.utils.files import read_download


def fetch_responses(challenge, participant):
    """Return the body of every API route and page that answers `participant`."""
    routes = ["challenges/", "jobs/", "datasets/", "workspaces/"]
    routes += [challenge.route + name for name in ("", "leaderboard/", "submissions/", "team/")]
    routes += [f"jobs/{submission['job']}/" for submission in challenge.list_submissions(participant)]
    responses = {route: participant.get_json(route) for route in routes}
    for form in ("csv", "parquet"):
        responses[form] = read_download(participant.get(f"{challenge.route}download/", form=form))
    for path in ("/", "/challenges/", f"/{challenge.route}"):
        page = participant.page_client.get(path)
        assert page.status_code == 200
        responses[path] = re.sub(r'(csrfmiddlewaretoken" value|csrf-token" content)="\w+"', "", page.text)
    return responses


def submit_probes(challenge, participant, runs):
    """Submit `runs` and an invalid file, and return what the participant learns from each."""
    results = []
    for run in [*runs, f"{runs[0]}unknown,unknown,1\n"]:
        job = participant.wait_for_job(challenge.post_submission(participant, run))
        score = challenge.list_submissions(participant)[0]["public_score"]
        results.append([score, *(job[name] for name in ("state", "title", "error", "outcome"))])
    return results


@pytest.mark.parametrize("conventions", [{}, {"candidates": "test", "direction": "both", "metric": "auc"}])
def test_changing_the_private_labels_changes_nothing_before_the_close(isolated_challenge, conventions):
    owner = isolated_challenge.owner
    challenge = create_challenge(owner, isolated_challenge.dataset, **conventions)
    participant = challenge.add_participant()
    private = challenge.read_part("private")
    runs = [challenge.build_run(TEST_INDICES), challenge.build_run(TEST_INDICES[::2])]
    expected_results = submit_probes(challenge, participant, runs)
    expected_responses = fetch_responses(challenge, participant)

    # Every private source gets another target, in the dataset's truth and in the challenge's own labels.
    new_targets = dict(zip(private, [private[1], *private[:1] * (len(private) - 1)], strict=True))
    pairs = [{"source": f"id{i}", "target": f"id{i}", "status": "rejected"} for i in private]
    pairs += [{"source": f"id{i}", "target": f"id{j}"} for i, j in new_targets.items()]
    assert owner.post(f"datasets/{challenge.dataset}/truth/", pairs=pairs).status_code < 300
    row = Challenge.objects.get(pk=challenge.id)
    files.write_frame(
        get_labels_name(row), read_labels(row).with_columns(pl.col("target").replace(new_targets))
    )
    owner.wait_for_all_jobs()

    assert fetch_responses(challenge, participant) == expected_responses
    assert submit_probes(challenge, participant, runs) == expected_results
    # The same holds for an entry whose ranks were not cached before the change.
    newcomer = challenge.add_participant()
    challenge.add_submission(newcomer, runs[0])
    first_row, second_row = newcomer.get_json(f"{challenge.route}leaderboard/")["results"]
    assert (first_row["score"], first_row["interval"]) == (second_row["score"], second_row["interval"])
    assert first_row["score"] == 1
    challenge.close_challenge()
    assert challenge.get_ranking()[0][2] < 0.6


def test_download_has_only_the_training_pairs_and_reveals_no_other(challenge, tmp_path):
    archive = challenge.download_archive(challenge.add_participant())
    archive.extractall(tmp_path)
    dataset = linkage.read_dataset(tmp_path)
    source, target = (network.identities for network in dataset.networks.values())
    indices = {
        side: frame["username"].str.slice(1).cast(int)
        for side, frame in (("source", source), ("target", target))
    }
    known_pairs = dataset.truth.select(
        indices[side].gather(dataset.truth[side]).alias(side) for side in indices
    )
    assert known_pairs.sort("source").rows() == [(i, i) for i in range(TRAINING_COUNT)]
    assert dataset.get_split().training.height == TRAINING_COUNT
    test_sources = pl.read_csv(tmp_path / "test_sources.csv")["source"]
    assert test_sources.to_list() == source.filter(indices["source"] >= TRAINING_COUNT)["id"].to_list()

    assert set(source["id"]).isdisjoint(target["id"])
    assert set(source["image"]).isdisjoint(target["image"])
    assert (indices["source"] == indices["target"]).sum() < 10
    assert archive.namelist() == sorted(archive.namelist())
    assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    content = b"".join(
        name.encode() + archive.read(name) for name in archive.namelist() if "/images/" not in name
    )
    assert not re.search(rb"\bid\d+\b|photo|person|@", content + " ".join(archive.namelist()).encode())
    for side, network in dataset.networks.items():
        assert network.identities["id"].is_sorted()
        assert network.posts["author"].is_sorted()
        assert network.edges["from"].is_sorted()
        assert (network.attributes, len(network.images)) == (["team"], IDENTITY_COUNT)
        steps = indices[side].gather(network.edges["to"]) - indices[side].gather(network.edges["from"])
        assert (len(steps), set(steps)) == (IDENTITY_COUNT - 1, {-1, 1})


def test_each_challenge_has_its_own_pseudonyms_and_parts(challenge, shared_dataset):
    second = create_challenge(*shared_dataset)
    assert set(challenge.read_ids().values()).isdisjoint(second.read_ids().values())
    assert challenge.read_part("public") != second.read_part("public")
    assert len(challenge.read_part("public")) == 12
    assert sorted(challenge.read_part("public") + challenge.read_part("private")) == list(TEST_INDICES)


def test_participant_sees_nothing_of_the_workspace_or_of_other_teams(challenge):
    participant = challenge.add_participant()
    rival = challenge.add_participant("rival")
    run = challenge.build_run(TEST_INDICES)
    challenge.add_submission(participant, run)
    response = challenge.post_submission(rival, run, "Secret method")
    submission_id = rival.wait_for_success(response)
    text = str(fetch_responses(challenge, participant))
    assert "Team 2" in text
    private_values = [challenge.dataset, challenge.owner.workspace.pk, submission_id, rival.researcher]
    for value in [*private_values, "Secret method", Challenge.objects.get(pk=challenge.id).secret]:
        assert str(value) not in text
    assert participant.get(f"jobs/{response.json()['job']}/").status_code == 404
    assert rival.get(f"solutions/{submission_id}/").status_code == 404
    assert participant.patch(f"{challenge.route}team/", selected_submission=submission_id).status_code == 400


def test_directed_edges_keep_their_direction_and_id_copies_are_found():
    ids = pl.Series("id", [str(index) for index in range(30)])
    identities = conform_to_schema(pl.DataFrame({"id": ids, "username": ids}), PROFILE_SCHEMA)
    edges = pl.DataFrame({"from": np.arange(30), "to": (np.arange(30) + 1) % 30})
    network = linkage.Network(
        "Cycle", identities.with_columns(uid=ids, city=pl.lit("Oslo")), conform_to_schema(edges, EDGES_SCHEMA)
    )
    result = pseudonymize_network(network, compute_pseudonyms("key", "source", ids), "key", "source")
    indices = result.identities["username"].cast(int)
    assert (
        sorted(zip(*(indices.gather(result.edges[end]) for end in ("from", "to")), strict=True))
        == edges.rows()
    )
    assert find_id_copies(network) == ["uid"]
