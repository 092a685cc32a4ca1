"""Test that tables show their lower bounds, and that routes honour or reject every evaluation option."""

import polars as pl
import pytest

from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY, read_download

FILES = {
    "source/identities.csv": "id\n1\n2\n",
    "target/identities.csv": "id\na\nb\nc\n",
    "truth.csv": "source,target,split\n1,a,train\n2,b,test\n",
}


@pytest.fixture(scope="module")
def shortened(workers):
    """Return a user, and the route of a dataset whose solution's list loses a training target."""
    user = UserClient()
    dataset = user.add_dataset(FILES)
    user.add_solution(dataset, "source,target,score\n2,a,2\n2,c,1\n")
    return user, f"datasets/{dataset}"


def test_series_tables_mark_lower_bounds(shortened):
    user, route = shortened
    assert user.get_json(f"{route}/runs/")["groups"][0]["lower_bounds"] == ["hits@3", "hits@5", "hits@10"]
    for form, expected in {"markdown": "| ≥ 0.000 |", "latex": r"$\geq$0.000", "csv": ",true,"}.items():
        assert expected in user.get(f"{route}/runs/table/", form=form, metric="hits@3").text
        assert expected not in user.get(f"{route}/runs/table/", form=form, metric="prec@1").text
    assert "≥ 0.000" in user.page_client.get(f"/{route}/series/", {"metric": "hits@3"}).text


@pytest.mark.parametrize("query", [{"split": "default"}, {"truth_version": 1}])
def test_series_routes_reject_options_that_they_do_not_support(shortened, query):
    user, route = shortened
    for prefix in (route, f"workspaces/{user.workspace.pk}"):
        for suffix in ("runs/", "runs/table/"):
            response = user.get(f"{prefix}/{suffix}", **query)
            assert response.status_code == 400
            assert next(iter(query)) in response.json()["detail"]
    assert user.get(f"{route}/runs/table/", direction="forward", auc="false").status_code == 200


def test_query_parameter_with_two_values_is_rejected(shortened):
    user, route = shortened
    assert user.get(f"{route}/comparison/", k=[20, 30]).status_code == 400
    assert user.get(f"{route}/comparison/", k=[20, 20]).status_code == 200


def test_per_source_results_honour_the_options(owner):
    solution = owner.add_solution(owner.add_dataset(), DATA_DIRECTORY / "runs" / "ties.csv")
    results = pl.read_csv(
        read_download(owner.get(f"solutions/{solution}/results/download/", ties="best", k=20))
    )
    expected = owner.get_json(f"solutions/{solution}/", ties="best", k=20)["metrics"]
    assert results.select(*expected).mean().row(0, named=True) == pytest.approx(expected)
    assert expected["prec@1"] > 1 / 12
