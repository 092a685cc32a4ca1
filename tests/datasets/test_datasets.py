import io
import zipfile

import pytest
from polars.testing import assert_frame_equal

import linkage
from datasets.models import Dataset, Identity, Job
from datasets.storage import files
from tests.utils.files import DATA_DIRECTORY, build_upload, is_prefix_deleted, read_download
from tests.utils.wait import wait_until

MINIMAL_FILES = {
    "source/identities.csv": "id,username\n1,ann\n",
    "target/identities.csv": "id,username\na,ann\n",
}


def test_upload_creates_dataset_with_counts(owner):
    dataset = owner.get_json(f"datasets/{owner.add_dataset()}/")
    assert dataset["counts"] == {
        "source": {"identities": 4, "edges": 3, "posts": 3},
        "target": {"identities": 5, "edges": 3, "posts": 0},
        "true_pairs": 4,
    }
    assert dict(dataset["networks"]["target"]["signals"])["bios"] == 3
    assert dataset["networks"]["source"]["degrees"] == [[0, 1], [2, 3]]
    assert dataset["truth"]["covered"] == {"source": 4, "target": 4}


def test_ids_and_null_like_usernames_are_stored_as_text(owner):
    identities = owner.get_json(f"datasets/{owner.add_dataset()}/identities/")["results"]
    assert [(identity["side"], identity["id"], identity["username"]) for identity in identities] == [
        ("source", "007", "null"),
        ("source", "7", "NA"),
        ("source", "9007199254740993", "jo"),
        ("source", "9007199254740992", "李明"),
        ("target", "007", "nan"),
        ("target", "7", "null"),
        ("target", "a", "jo"),
        ("target", "b", "李明"),
        ("target", "c", "None"),
    ]


def test_failed_import_reports_file_line_and_error_and_cleans_up(owner):
    accepted = owner.submit_dataset(MINIMAL_FILES | {"truth.csv": "source,target\n1,a\n1,zzz\n"})
    job = owner.wait_for_job(accepted)
    dataset_id = accepted.json()["id"]
    assert job["state"] == "failed"
    assert job["error"] == "truth.csv, line 3: 'zzz' is not an id of the target network."
    assert owner.get(f"datasets/{dataset_id}/").status_code == 404
    wait_until(lambda: Job.objects.get(pk=job["id"]).tidied)
    assert not Dataset.objects.filter(pk=dataset_id).exists()
    assert is_prefix_deleted(f"datasets/{dataset_id}")
    assert not files.get_local_path(f"uploads/{job['id']}").exists()


def test_invalid_zip_is_rejected_with_its_file_name(owner):
    job = owner.wait_for_job(owner.post("datasets/", name="Notes", file=build_upload("hello", "notes.zip")))
    assert job["error"] == "notes.zip: this is not a zip file, or it is damaged."


def test_upload_is_deleted_after_import(owner):
    job = owner.wait_for_job(owner.submit_dataset())
    assert wait_until(lambda: not files.get_local_path(f"uploads/{job['id']}").exists())


def test_dataset_is_unlisted_and_unusable_until_imported(owner):
    owner.set_job_limit(0)
    accepted = owner.submit_dataset().json()
    assert owner.get_json("datasets/")["results"] == []
    assert owner.get_json(f"datasets/{accepted['id']}/")["state"] == "importing"
    assert owner.submit_solution(accepted["id"]).status_code == 409
    assert owner.post(f"jobs/{accepted['job']}/cancel/").json()["state"] == "cancelled"


def test_dataset_can_be_renamed_and_deleted(owner):
    dataset_id = owner.add_dataset()
    assert owner.patch(f"datasets/{dataset_id}/", name="Renamed").json()["name"] == "Renamed"
    assert [dataset["name"] for dataset in owner.get_json("datasets/")["results"]] == ["Renamed"]
    assert owner.delete(f"datasets/{dataset_id}/").status_code == 204
    assert owner.get(f"datasets/{dataset_id}/").status_code == 404
    assert not Identity.objects.filter(dataset=dataset_id).exists()
    assert is_prefix_deleted(f"datasets/{dataset_id}")


@pytest.fixture(params=["tiny", "synthetic", "attributes"])
def dataset_directory(request, synthetic_directory, tmp_path):
    if request.param != "attributes":
        return {"tiny": DATA_DIRECTORY / "tiny", "synthetic": synthetic_directory}[request.param]
    edge_case_csv = 'id,username,groups,=age,^a.*$\n-x,@ann,a|b,31,\n\'=y,+1,,,"say ""hi"""\n'
    for name, text in (
        MINIMAL_FILES | {"source/identities.csv": edge_case_csv, "truth.csv": "source,target\n-x,a\n"}
    ).items():
        (tmp_path / "uploaded" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "uploaded" / name).write_text(text)
    return tmp_path / "uploaded"


def test_download_round_trips_the_upload(owner, dataset_directory, tmp_path):
    archive = read_download(owner.get(f"datasets/{owner.add_dataset(dataset_directory)}/download/"))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "downloaded")
    uploaded = linkage.read_dataset(dataset_directory)
    downloaded = linkage.read_dataset(tmp_path / "downloaded")
    for side, network in uploaded.networks.items():
        downloaded_network = downloaded.networks[side]
        assert_frame_equal(downloaded_network.identities, network.identities)
        for table in ("edges", "posts", "vectors"):
            assert sorted(getattr(downloaded_network, table).rows(), key=str) == sorted(
                getattr(network, table).rows(), key=str
            )
        assert {name: file.read_bytes() for name, file in downloaded_network.images.items()} == {
            name: file.read_bytes() for name, file in network.images.items()
        }
        assert (downloaded_network.name, downloaded_network.profile_urls) == (
            network.name,
            network.profile_urls,
        )
    assert_frame_equal(downloaded.truth.drop("origin"), uploaded.truth.drop("origin"), check_row_order=False)
    assert downloaded.splits.keys() == uploaded.splits.keys()
    for name, split in uploaded.splits.items():
        assert_frame_equal(downloaded.splits[name].to_roles(), split.to_roles(), check_row_order=False)
    assert (downloaded.synthetic, downloaded.notes) == (uploaded.synthetic, ())


def test_downloaded_bio_is_escaped_against_spreadsheet_formulas(owner):
    archive = read_download(owner.get(f"datasets/{owner.add_dataset()}/download/"))
    table = zipfile.ZipFile(io.BytesIO(archive)).read("source/identities.csv").decode()
    assert "9007199254740992,李明,李明,'=1+1" in table


def test_images_are_reencoded_and_other_files_are_not_served(owner, synthetic_directory):
    image_bytes = next((synthetic_directory / "source" / "images").rglob("*.*")).read_bytes()
    content = MINIMAL_FILES | {
        "source/identities.csv": "id,image\n1,a.png\n2,b.svg\n",
        "source/images/a.png": image_bytes,
        "source/images/b.svg": "<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>",
    }
    dataset_id = owner.add_dataset(content)
    first, second = owner.get_json(f"datasets/{dataset_id}/identities/", side="source")["results"]
    assert owner.client.get(first["picture"])["Content-Type"] == "image/webp"
    assert second["picture"] is None
    assert "source/images: files left out" in owner.get_json(f"datasets/{dataset_id}/")["notes"][0]


def test_rows_labelled_0_are_neither_true_nor_training_pairs(owner):
    content = {
        "source/identities.csv": "id\n1\n2\n",
        "target/identities.csv": "id\na\nb\n",
        "truth.csv": "source,target,label,split\n1,a,1,train\n2,a,0,train\n2,b,1,test\n",
    }
    dataset = owner.get_json(f"datasets/{owner.add_dataset(content)}/")
    assert (dataset["truth"]["confirmed"], dataset["truth"]["rejected"]) == (2, 1)
    (split,) = dataset["splits"]
    assert (
        split.items()
        >= {"name": "default", "share": 0.5, "training_pairs": 1, "listed_test_pairs": 1}.items()
    )


def test_dataset_is_visible_only_to_workspace_members(owner, outsider):
    dataset_id = owner.add_dataset()
    assert outsider.get_json("datasets/")["count"] == 0
    assert outsider.get(f"datasets/{dataset_id}/").status_code == 404
    assert outsider.page_client.get(f"/datasets/{dataset_id}/").status_code == 404
    assert owner.page_client.get(f"/datasets/{dataset_id}/").status_code == 200
