"""Training on all confirmed pairs, the review queue, links by precision and audits, through the API."""

import io

import polars as pl
import pytest

from solutions.models import PrecisionAudit
from tests.utils.curation import CURATION_SOLUTION, CurationDataset
from tests.utils.files import build_upload, read_download
from tests.utils.wait import wait_until

IDENTITY_COUNT = 200
KNOWN_COUNT = 100
COLUMNS = ["source", "target", "source_username", "target_username", "score", "status"]


class Study:
    """A dataset in which source i matches target i and half of the pairs are known, and a solution."""

    def __init__(self, user):
        keys = range(IDENTITY_COUNT)
        content = {
            "source/identities.csv": "id,username\n" + "".join(f"s{key},=user{key}\n" for key in keys),
            "target/identities.csv": "id,username\n" + "".join(f"t{key},name{key}\n" for key in keys),
            "truth.csv": "source,target\n" + "".join(f"s{key},t{key}\n" for key in range(KNOWN_COUNT)),
        }
        self.user = user
        self.truth = CurationDataset(user, content)
        rows = (
            f"s{key},t{(key + rank) % IDENTITY_COUNT},{(9, 3, 2, 1)[rank] + key % 7 / 10}\n"
            for key in keys
            for rank in range(4)
        )
        self.solution = user.add_solution(self.truth.id, "source,target,score\n" + "".join(rows))
        self.route = f"solutions/{self.solution}/"

    def get_item(self, **query):
        return self.user.get_json(f"datasets/{self.truth.id}/review-queue/", **query)

    def answer_next(self, status, **query):
        pair = self.get_item(**query)["pair"]
        self.truth.set_status(status, (pair["source"], pair["target"]))
        return pair["source"]


@pytest.fixture
def study(owner):
    return Study(owner)


def test_the_table_has_confirmed_and_predicted_links_and_no_rejected_one(owner, study):
    study.truth.set_status("rejected", ("s150", "t150"))
    summary = owner.get_json(f"{study.route}links/", precision=0.9)
    assert (summary["known"], summary["predicted"], summary["calibration_pairs"]) == (100, 99, 100)
    table = pl.read_csv(
        io.BytesIO(read_download(owner.get(f"{study.route}links/download/", precision=0.9))),
        infer_schema_length=None,
    )
    assert (table.columns[:6], table.height) == (COLUMNS, 199)
    assert table.select(COLUMNS).row(0) == ("s0", "t0", "'=user0", "name0", None, "known")
    assert table["score"].mean() == pytest.approx(summary["expected_precision"])
    assert "s150" not in table["source"]
    entry = owner.get_json(f"workspaces/{owner.workspace.pk}/audit/")["results"][0]
    assert (entry["action"], entry["detail"]) == (
        "links.downloaded",
        "199 links, 99 of them predicted at precision 0.9",
    )
    assert "between 0 and 1" in owner.get(f"{study.route}links/", precision=95).json()["detail"]


def test_a_queued_pair_has_competitors_and_is_never_tested(owner, study):
    owner.wait_for_success(owner.post(f"{study.route}queue/", size=3))
    item = study.get_item()
    pair = item["pair"]
    assert (item["count"], pair["origin"], item["candidates"][0]["target"]["id"]) == (
        3,
        "review-queue",
        pair["target"],
    )
    competitor = item["candidates"][1]["target"]["id"]
    study.truth.set_status("confirmed", (pair["source"], competitor))
    study.answer_next("rejected")
    study.answer_next("unsure")
    assert (study.get_item()["count"], study.get_item(status="unsure")["count"]) == (1, 1)
    assert owner.get_json(study.route, with_suggested=True)["test_pairs"] == KNOWN_COUNT
    assert owner.get_json(f"{study.route}links/")["reviewed"] == 1
    exported = read_download(owner.get(f"{study.truth.route}download/")).decode()
    assert (
        owner.wait_for_job(owner.post(f"{study.truth.route}upload/", file=build_upload(exported)))["outcome"]
        == "Nothing changed."
    )


def test_an_audit_is_blind_measures_precision_and_follows_an_erasure(owner, study):
    audit = owner.post(f"{study.route}audits/", precision=0.9, size=5).json()
    assert (audit["link_count"], audit["pending"], audit["measured_precision"]) == (100, 5, None)
    item = study.get_item()
    assert (item["is_audit"], item["candidates"], item["solution"]) == (True, [], None)
    sources = [study.answer_next(status, audit=audit["id"]) for status in ["confirmed"] * 4 + ["rejected"]]
    (result,) = owner.get_json(f"{study.route}audits/")["results"]
    assert result["measured_precision"] == 0.8
    assert result["interval"] == pytest.approx([0.382, 0.990], abs=0.002)

    extended = owner.post(f"{study.route}audits/{audit['id']}/extend/", size=1000).json()
    assert (extended["sample_size"], extended["pending"]) == (100, 95)
    erasure = owner.post(
        f"datasets/{study.truth.id}/identities/erase/", identities=[{"side": "source", "id": sources[0]}]
    )
    owner.wait_for_success(erasure)
    assert len(PrecisionAudit.objects.get(pk=audit["id"]).sample) == 99
    table = pl.read_csv(
        io.BytesIO(read_download(owner.get(f"{study.route}links/download/", precision=0.9))),
        infer_schema_length=None,
    )
    assert set(table.filter(status="reviewed")["source"]) == set(sources[1:4])
    owner.wait_for_all_jobs()
    assert owner.delete(f"datasets/{study.truth.id}/").status_code in (202, 204)
    wait_until(lambda: not PrecisionAudit.objects.filter(pk=audit["id"]).exists())


def test_scores_that_cannot_be_calibrated_are_refused_with_the_reason(owner):
    route = f"solutions/{owner.add_solution(CurationDataset(owner).id, CURATION_SOLUTION)}/"
    response = owner.get(f"{route}links/")
    assert response.status_code == 400
    assert "at least 50 confirmed pairs that it did not train on" in response.json()["detail"]
    assert "uploaded" in owner.post(f"{route}retrain/").json()["detail"]


def test_retraining_uses_all_confirmed_pairs_and_omits_the_rejected(owner):
    truth = CurationDataset(owner)
    response = owner.submit_solution(truth.id)
    owner.wait_for_success(response)
    truth.set_status("rejected", "1a")
    truth.set_status("confirmed", "3c")
    truth.set_status("confirmed", "4d")
    route = f"solutions/{owner.wait_for_success(owner.post(f'solutions/{response.json()["id"]}/retrain/'))}/"
    assert "has not changed" in owner.post(f"{route}retrain/").json()["detail"]
    truth.set_status("confirmed", "5e")
    solution = owner.get_json(route)
    assert (solution["trained_on"], solution["is_trained_on_all"], solution["metrics"]) == (
        "all-confirmed/v4",
        True,
        {},
    )
    rankings = read_download(owner.get(f"{route}download/")).decode()
    assert "\n1,a," not in rankings
    assert b"\n1,a," in read_download(owner.get(f"solutions/{response.json()['id']}/download/"))
    assert [row["training_pairs"] for row in owner.get_json(f"{route}rounds/")["results"]] == [0, 3]
    assert owner.get_json(f"datasets/{truth.id}/solutions/")["count"] == 2
    for page in ("solutions", "series"):
        assert owner.page_client.get(f"/datasets/{truth.id}/{page}/").status_code == 200


def test_a_supervised_run_without_training_pairs_says_so(owner):
    response = owner.post(f"datasets/{CurationDataset(owner).id}/solutions/", name="Run", method="fusion")
    assert "used no training pairs" in owner.wait_for_job(response)["outcome"]
    assert "used no training pairs" in owner.page_client.get(f"/solutions/{response.json()['id']}/").text
