from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

from linkage import read_dataset, write_dataset


def assert_round_trip(dataset, directory):
    write_dataset(dataset, directory)
    restored = read_dataset(directory)
    for before, after in zip(dataset.networks.values(), restored.networks.values(), strict=True):
        for table in ("identities", "edges", "posts", "vectors"):
            assert_frame_equal(getattr(after, table), getattr(before, table), check_exact=True)
        assert (after.name, after.profile_urls) == (before.name, before.profile_urls)
        assert read_images(after) == read_images(before)
    assert_frame_equal(restored.truth, dataset.truth)
    assert get_split_roles(restored) == get_split_roles(dataset)
    assert restored.synthetic == dataset.synthetic


def read_images(network):
    return {name: path.read_bytes() for name, path in network.images.items()}


def get_split_roles(dataset):
    return {name: split.to_roles().rows() for name, split in dataset.splits.items()}


def test_unusual_ids_and_texts_round_trips(tiny, tmp_path):
    assert_round_trip(tiny, tmp_path)


@pytest.fixture
def complete_dataset(write_dataset_files):
    files = {
        "source/identities.csv": 'id,bio,image,groups,Age\n1,"a, ""b""\nc",in/a.png,x|y,030\n2,,,,\n3,,,,\n',
        "source/images/in/a.png": "picture",
        "source/edges.csv": "from,to,weight\n1,2,0.30000000000000004\n2,1,\n",
        "source/posts.csv": "author,time,text,tags,image\n2,2020-03-22 14:05:00.25,hi,a|b,in/a.png\n1,,,,\n",
        "source/vectors.csv": "author,vector,image\n2,0.5|-1,in/a.png\n",
        "truth.csv": "source,target,split,status,origin,reason\n"
        "1,a,train,,,\n2,b,valid,,bio,same link\n3,c,test,,,\n3,d,,rejected,,\n",
        "splits/other.csv": "source,target,split\n2,b,train\n",
        "dataset.json": '{"source": {"name": "Café", "profile_urls": ["a.example/{id}"]}, "synthetic": true}',
    }
    return read_dataset(write_dataset_files(files))


def test_every_part_of_the_format_round_trips(complete_dataset, tmp_path):
    assert_round_trip(complete_dataset, tmp_path / "copy")


def test_a_default_split_with_pairs_outside_the_truth_round_trips(complete_dataset, tmp_path):
    assert_round_trip(replace(complete_dataset, truth=complete_dataset.truth.tail(2)), tmp_path / "copy")


def test_an_image_named_by_a_path_is_written_inside_the_directory(write_dataset_files, tmp_path):
    files = {"source/identities.csv": "id,image\n1,../../../images/a.png\n", "source/images/a.png": "picture"}
    write_dataset(read_dataset(write_dataset_files(files)), tmp_path / "copy")
    (path,) = read_dataset(tmp_path / "copy").source.images.values()
    assert (path.parent, path.read_text()) == (tmp_path / "copy/source/images", "picture")
