"""Test that the API's comparisons, series and error analyses match the library's results."""

import polars as pl
import pytest

import linkage
from datasets.storage import files
from linkage.measuring import evidence_of
from linkage.results.significance import compare
from linkage.synthetic import shared_words
from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY, is_prefix_deleted, list_stored_names, read_download
from tests.utils.wait import wait_until

RUNS_DIRECTORY = DATA_DIRECTORY / "runs"


def wait_for_json(user, route, **query):
    """Poll `route` until the dataset's evidence is computed, and return its JSON."""
    wait_until(lambda: user.get(route, **query).status_code != 202)
    return user.get_json(route, **query)


@pytest.fixture(scope="module")
def demo(workers, synthetic_directory):
    user = UserClient()
    content = linkage.read_dataset(synthetic_directory)
    dataset = user.add_dataset(synthetic_directory)
    words_solution = user.add_solution(dataset, shared_words(content).table(content).write_csv(), "Words")
    return user, f"datasets/{dataset}", user.add_solution(dataset, name="Names"), words_solution, content


@pytest.mark.parametrize("options", [{}, {"direction": "both", "ties": "worst", "k": 20, "auc": True}])
def test_comparison_matches_the_library(demo, options):
    user, route, names_solution, words_solution, content = demo
    comparison = user.get_json(
        f"{route}/comparison/", solutions=f"{names_solution},{words_solution}", **options
    )
    solutions = {"Names": linkage.link(content), "Words": shared_words(content)}
    expected = [linkage.score(content, solutions[row["name"]], **options) for row in comparison["solutions"]]
    for row, result in zip(comparison["solutions"], expected, strict=True):
        assert (row["metrics"], row["conventions"]) == (result.metrics, result.basis["conventions"])
        assert row["intervals"]["mrr"] == list(result.intervals["mrr"])
    expected_differences = compare([result.ranks for result in expected])
    actual_p_values = [difference["p_holm"] for difference in comparison["differences"]]
    assert actual_p_values == [difference.p_holm for difference in expected_differences]


def test_table_states_dataset_split_version_and_options(demo):
    user, route, *_ = demo
    text = user.get(f"{route}/comparison/table/", form="markdown", ties="best").text
    assert "Tiny: split default, truth version 1, " in text
    assert "best-case ties" in text


def test_series_runs_a_method_over_shares_and_repeats(owner, synthetic_directory):
    route = f"datasets/{owner.add_dataset(synthetic_directory)}"
    body = {"method": "baseline", "shares": [0.1, 0.5], "repeats": 2}
    assert len(owner.post(f"{route}/series/", **body).json()["runs"]) == 4
    assert owner.post(f"{route}/series/", **body).json()["runs"] == []
    owner.post(f"{route}/series/", method="baseline", parameters={"top_k": 1}, splits=["train10-seed1"])
    owner.wait_for_all_jobs()

    groups = {(group["label"], group["share"]): group for group in owner.get_json(f"{route}/runs/")["groups"]}
    assert set(groups) == {("Baseline", 0.1), ("Baseline", 0.5), ("Baseline (top_k=1)", 0.1)}
    assert groups["Baseline (top_k=1)", 0.1]["missing"] == ["train10-seed0"]
    mrr_values = pl.Series(
        [
            owner.get_json(f"{route}/solutions/", split=f"train50-seed{seed}")["results"][0]["metrics"]["mrr"]
            for seed in (0, 1)
        ]
    )
    half_split_group = groups["Baseline", 0.5]
    assert (half_split_group["mean"]["mrr"], half_split_group["spread"]["mrr"]) == pytest.approx(
        (mrr_values.mean(), mrr_values.std())
    )


def test_series_creates_one_run_per_split_and_method_seed(owner, synthetic_directory):
    route = f"datasets/{owner.add_dataset(synthetic_directory)}"
    owner.set_job_limit(0)
    for seeds, expected_count in (([1, 2, 2], 4), ([2, 3], 2)):
        body = {"method": "baseline", "folds": 2, "method_seeds": seeds}
        assert len(owner.post(f"{route}/series/", **body).json()["runs"]) == expected_count
    owner.set_job_limit(2)
    owner.wait_for_all_jobs()
    (group,) = owner.get_json(f"{route}/runs/")["groups"]
    assert sorted(run["seed"] for run in group["runs"]) == [1, 1, 2, 2, 3, 3]


def test_rejected_series_creates_no_split(owner):
    route = f"datasets/{owner.add_dataset()}"
    assert (
        owner.post(f"{route}/series/", method="baseline", shares=[0.5], parameters={"top_k": 0}).status_code
        == 400
    )
    assert owner.get_json(f"{route}/")["splits"] == []


def test_uploads_are_grouped_by_method_and_variant_across_a_workspace(owner):
    first = owner.add_dataset(name="First")
    second = owner.add_dataset(name="Second")
    for seed, file in enumerate(["clean.csv", "close-scores.csv"]):
        owner.add_solution(first, RUNS_DIRECTORY / file, method_name="Mine", variant="deep", seed=seed)
    owner.add_solution(second, RUNS_DIRECTORY / "clean.csv", "Theirs")
    lines = owner.get(f"workspaces/{owner.workspace.pk}/runs/table/", form="markdown").text.splitlines()
    assert lines[0] == "| Method | First, no split | Second, no split |"
    assert lines[2:4] == ["| Mine (deep) | 0.375 ± 0.177 | – |", "| Theirs | – | 0.500 |"]


def test_rank_fusion_creates_a_new_solution(owner):
    dataset = owner.add_dataset()
    parts = [
        owner.add_solution(dataset, f"source,target,score\n007,{wrong_target},2\n007,7,1\n")
        for wrong_target in "ab"
    ]
    combined = owner.wait_for_success(owner.post(f"datasets/{dataset}/combinations/", solutions=parts))
    precisions = [
        owner.get_json(f"solutions/{solution_id}/")["metrics"]["prec@1"] for solution_id in (*parts, combined)
    ]
    assert precisions == [0, 0, 1 / 4]
    assert owner.post(f"datasets/{dataset}/combinations/", solutions=parts[:1]).status_code == 400


def test_distance_threshold_links_pairs_below_it(owner):
    solution = owner.add_solution(owner.add_dataset(), "source,target,distance\n007,7,1\n7,a,5\n")
    decisions = owner.get_json(f"solutions/{solution}/decisions/", threshold=3)
    assert (decisions["chosen"]["threshold"], decisions["chosen"]["precision"], decisions["calibration"]) == (
        1,
        1,
        None,
    )
    links = read_download(owner.get(f"solutions/{solution}/decisions/download/", threshold=3))
    assert links == b"source,target,distance\n007,7,1.0\n"


def test_each_slice_lists_exactly_its_sources(demo):
    user, route, names_solution, words_solution, _ = demo
    why = wait_for_json(user, f"{route}/why/", solution=names_solution, versus=words_solution)
    for row in (row for chart in why["slices"] for row in chart["rows"][:2]):
        outcomes = user.get_json(
            f"{route}/outcomes/", solution=names_solution, list="all", slice=f"{row['trait']}:{row['slice']}"
        )
        assert outcomes["count"] == row["sources"]
        assert outcomes["counts"]["right"] <= row["solution"]["value"] * row["sources"] + 1e-9
    for category in user.get_json(f"{route}/difficulty/")["kinds"]:
        assert (
            user.get_json(f"{route}/outcomes/", solution=names_solution, list="all", slice=category["slice"])[
                "count"
            ]
            == category["sources"]
        )


def test_evidence_matches_the_library_after_an_erasure(owner, synthetic_directory, tmp_path):
    route = f"datasets/{owner.add_dataset(synthetic_directory)}"
    first = owner.get_json(f"{route}/identities/", page_size=1)["results"][0]
    owner.wait_for_success(
        owner.post(f"{route}/identities/erase/", identities=[{"side": "source", "id": first["id"]}])
    )
    (tmp_path / "rest.zip").write_bytes(read_download(owner.get(f"{route}/download/")))
    with linkage.unpacked(tmp_path / "rest.zip") as directory:
        content = linkage.read_dataset(directory)
        expected = evidence_of(content).compute_similarities(content.truth.head(4))
    for pair, similarities in zip(
        content.with_ids(content.truth.head(4)).to_dicts(), expected.to_dicts(), strict=True
    ):
        evidence = wait_for_json(owner, f"{route}/evidence/", source=pair["source"], target=pair["target"])
        assert {row["signal"]: row["similarity"] for row in evidence["signals"]} == pytest.approx(
            similarities, abs=1e-4
        )


def test_confident_disagreements_are_proposed_for_review(owner):
    dataset = owner.add_dataset()
    route = f"datasets/{dataset}"
    solution = owner.add_solution(dataset, RUNS_DIRECTORY / "clean.csv")
    (disagreement,) = owner.get_json(f"{route}/disagreements/")["results"]
    assert [disagreement[role]["id"] for role in ("source", "target", "true_target")] == ["7", "c", "007"]
    assert owner.post(f"{route}/disagreements/").json()["changed"] == 1
    (pair,) = owner.get_json(f"{route}/truth/", status="proposed")["results"]
    assert (pair["target"], pair["origin"], pair["origin_id"]) == ("c", "solution", solution)


def test_alias_finder_lists_similar_names_on_both_networks(owner):
    content = {
        "source/identities.csv": "id,username,name\n1,m77,Mohammed\n2,zoe,\n",
        "target/identities.csv": "id,username\na,muhammad\nb,mohammed\n",
    }
    route = f"datasets/{owner.add_dataset(content)}/aliases/"
    aliases = owner.get_json(route, name="Mohammed")["results"]
    assert [(alias["identity"]["id"], alias["field"]) for alias in aliases] == [
        ("1", "name"),
        ("b", "username"),
        ("a", "username"),
    ]
    assert owner.get_json(route, name="Mohammed", threshold=0.95)["count"] == 2
    assert "muhammad" in owner.page_client.get(f"/{route}", {"name": "Mohammed"}).text


@pytest.mark.parametrize("method", linkage.METHODS)
@pytest.mark.long
def test_every_method_runs_as_a_job_and_records_its_run(demo, synthetic_directory, method):
    user, *_, content = demo
    dataset = user.add_dataset(synthetic_directory)
    accepted = user.post(f"datasets/{dataset}/solutions/", name=method, method=method, parameters={"seed": 4})
    solution = user.get_json(f"solutions/{user.wait_for_success(accepted, timeout=240)}/")
    assert solution["metrics"] == pytest.approx(
        linkage.score(content, linkage.link(content, method, seed=4)).metrics, abs=0.04
    )
    assert (solution["seed"], solution["trained_on"], solution["run"]["version"] >= 1) == (4, "default", True)
    assert solution["run"]["peak_bytes"] > 10**7 > solution["run"]["seconds"] >= 0


def test_proposals_exclude_the_listed_test_pairs_of_a_split(owner):
    identities_csv = "id,username\n1,annabel\n2,bernard\n3,cecilia\n"
    content = {
        "source/identities.csv": identities_csv,
        "target/identities.csv": identities_csv,
        "truth.csv": "source,target\n1,1\n",
    }
    dataset = owner.add_dataset(content | {"splits/paper.csv": "source,target,split\n1,1,train\n2,2,test\n"})
    solution = owner.add_solution(dataset)
    owner.wait_for_success(owner.post(f"solutions/{solution}/propose/"))
    owner.wait_for_all_jobs()
    assert [
        pair["source"] for pair in owner.get_json(f"datasets/{dataset}/truth/", status="proposed")["results"]
    ] == ["3"]
    assert owner.get_json(f"solutions/{solution}/")["total"] == 1


def test_list_truncated_before_k_gives_a_lower_bound(owner, synthetic_directory):
    solution = owner.add_solution(
        owner.add_dataset(synthetic_directory), parameters={"top_k": 3}, split="none"
    )
    assert owner.get_json(f"solutions/{solution}/", split="none")["lower_bounds"] == ["hits@5", "hits@10"]


def test_reads_during_erasures_succeed_and_restore_no_old_revision(owner, synthetic_directory):
    dataset = owner.add_dataset(synthetic_directory)
    route = f"datasets/{dataset}"
    solution = owner.add_solution(dataset)
    *erased, remaining = owner.get_json(f"{route}/identities/", page_size=4)["results"]
    for identity in erased:
        wait_for_json(owner, f"{route}/difficulty/")
        job = owner.post(
            f"{route}/identities/erase/", identities=[{"side": "source", "id": identity["id"]}]
        ).json()["job"]
        while not owner.get_json(f"jobs/{job}/")["finished"]:
            assert owner.get(f"{route}/pair/", solution=solution, source=remaining["id"]).status_code == 200
            assert owner.get(f"{route}/why/", solution=solution).status_code in (200, 202)
    assert (
        files.get_or_build_frame(
            f"{route}/revisions/1", "late/table.parquet", lambda: pl.DataFrame({"a": [1]})
        ).height
        == 1
    )
    assert wait_until(lambda: len(list_stored_names(f"{route}/revisions")) == 1, timeout=5)
    assert is_prefix_deleted(f"{route}/revisions/1")
