import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import linkage
from linkage.key_columns import find_key_columns
from linkage.methods.method import Method, Parameters
from linkage.signals.mentions import MaskedColumn, mask_leaks

FAULTS = Path(__file__).parents[2] / "data" / "faults"
SIZE = 40
NUMBERS = list(range(SIZE))
FLOATS = np.random.default_rng(0).random((3, SIZE)).tolist()


def build_dataset(source_columns, target_columns=None):
    """Return a dataset whose true pairs are the rows with equal indexes, with the target's rows shuffled."""
    source = pl.DataFrame({"id": [f"s{index}" for index in NUMBERS], **source_columns})
    target_columns = source_columns if target_columns is None else target_columns
    target = pl.DataFrame({"id": [f"t{index}" for index in NUMBERS], **target_columns})
    truth = list(zip(source["id"], target["id"], strict=True))
    return linkage.dataset_from(source, target.sample(fraction=1, shuffle=True, seed=0), truth)


def format_numbers(template):
    return [template.format(number) for number in NUMBERS]


@pytest.mark.parametrize("name", ["leak-column", "leak-name-at", "leak-post"])
def test_fusion_scores_at_chance_when_the_leak_is_masked(name):
    dataset = linkage.read_dataset(FAULTS / name)
    assert linkage.score(dataset, linkage.link(dataset, "fusion")).metrics["prec@1"] < 0.03
    unmasked = linkage.link(dataset, "fusion", mask_mentions=False)
    assert linkage.score(dataset, unmasked).metrics["prec@1"] > 0.9


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("leak-control", []),
        ("leak-column", [(side, "identities", "person_id", "key", 300) for side in ("source", "target")]),
        ("leak-name-at", [("source", "identities", "name", "mention", 300)]),
        ("leak-post", [("source", "posts", "text", "mention", 300)]),
    ],
)
def test_masked_columns_are_listed(name, expected):
    masked, columns = mask_leaks(linkage.read_dataset(FAULTS / name))
    assert list(columns) == [MaskedColumn(*column) for column in expected]
    assert masked.source.attributes == masked.target.attributes == []
    assert mask_leaks(masked).columns == ()


@pytest.mark.parametrize(
    ("source_values", "target_values"),
    [
        (NUMBERS, NUMBERS),
        (format_numbers("{:05d}"), format_numbers("{}.0")),
        (format_numbers("P{}"), format_numbers("p{}")),
        ([2**62 + number for number in NUMBERS],) * 2,
        (FLOATS[0], FLOATS[0]),
        (format_numbers("auth0|x{}"),) * 2,
        (NUMBERS, [*NUMBERS[:-3], 100, 101, 102]),
        (NUMBERS, [*NUMBERS[:25], *[None] * 15]),
    ],
    ids=["integer", "notation", "case", "64-bit", "float", "separator", "errors", "missing"],
)
def test_key_column_is_detected_under_any_name(source_values, target_values):
    dataset = build_dataset({"person": source_values}, {"uid": target_values})
    identities = dataset.target.identities.rename({"uid": "^u.*$"})
    dataset = replace(dataset, target=replace(dataset.target, identities=identities))
    assert find_key_columns(dataset) == {"source": ["person"], "target": ["^u.*$"]}
    assert mask_leaks(dataset).dataset.target.attributes == []


@pytest.mark.parametrize(
    ("source_columns", "target_columns"),
    [
        ({"username": format_numbers("user{}"), "age": [30] * SIZE}, None),
        ({"city": [number % 10 for number in NUMBERS]}, None),
        ({"embedding": [f"{x}|{y}|{z}" for x, y, z in zip(*FLOATS, strict=True)]}, None),
        ({"words": [f"w{number % 7}|v{number // 7}" for number in NUMBERS]}, None),
        (dict(zip(["f0", "f1", "f2"], FLOATS, strict=True)), None),
        ({"row": NUMBERS}, {"row": NUMBERS[::-1]}),
        ({"email": NUMBERS}, {"email": [number + 100 * (number % 2) for number in NUMBERS]}),
    ],
    ids=["username", "category", "vector", "terms", "vector columns", "unequal", "half equal"],
)
def test_other_columns_are_not_keys(source_columns, target_columns):
    assert find_key_columns(build_dataset(source_columns, target_columns)) == {"source": [], "target": []}


def test_attribute_that_copies_the_other_networks_id_is_a_key():
    dataset = build_dataset({"other_account": format_numbers("t{}")}, {})
    assert find_key_columns(dataset) == {"source": ["other_account"], "target": []}


def test_key_is_detected_with_several_accounts_per_person_and_a_placeholder():
    source = pl.DataFrame({"id": format_numbers("s{}"), "person": [*NUMBERS[:10], *[-1] * 30]})
    target = pl.DataFrame({"id": format_numbers("t{}"), "person": [*NUMBERS[:10] * 2, *[-1] * 20]})
    dataset = linkage.dataset_from(source, target, [(f"s{index % 10}", f"t{index}") for index in range(20)])
    assert find_key_columns(dataset) == {"source": ["person"], "target": ["person"]}


def test_masked_networks_do_not_depend_on_which_pairs_are_tested():
    dataset = linkage.read_dataset(FAULTS / "leak-column")
    first = mask_leaks(replace(dataset, truth=dataset.truth.head(100), splits={})).dataset
    second = mask_leaks(replace(dataset, truth=dataset.truth.tail(100), splits={})).dataset
    assert first.source.identities.equals(second.source.identities)
    assert first.target.identities.equals(second.target.identities)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".@ann_b hello", ". hello"),
        ("我是@ann_b你好", "我是你好"),
        ("\uff20ann_b", None),
        ("é@ann_b.fr",) * 2,
    ],
)
def test_mentions_are_masked_in_posts_and_tags(text, expected):
    posts = pl.DataFrame({"author": ["s"] * 3, "text": [text, "a", "b"], "tags": ["x|@ann_b|y", None, "z"]})
    target = pl.DataFrame({"id": ["t"], "username": ["@Ann_B"]})
    dataset = linkage.dataset_from({"posts": posts}, target, [("s", "t")])
    masked_posts = mask_leaks(dataset).dataset.source.posts
    assert masked_posts["text"].to_list() == [expected, "a", "b"]
    assert masked_posts["tags"].to_list() == [["x", "y"], dataset.source.posts["tags"].to_list()[1], ["z"]]


def test_key_column_reaches_neither_plug_ins_nor_exported_arrays():
    dataset = build_dataset({"person_id": NUMBERS, "age": [number % 5 for number in NUMBERS]})
    tasks = []

    def record_task(task, parameters):
        tasks.append(task)
        return pl.DataFrame({"source": [0], "target": [0], "score": [1.0]})

    solution = linkage.link(dataset, Method("Recorder", "Records its input.", (), Parameters, record_task))
    assert tasks[0].source.attributes == tasks[0].target.attributes == tasks[0].features.names == ["age"]
    assert tasks[0].details == {}
    arrays = linkage.as_arrays(dataset)
    assert arrays["source_feature_names"].tolist() == arrays["target_feature_names"].tolist() == ["age"]
    expected = [f"masked the key column 'person_id' of {side}/identities" for side in ("source", "target")]
    assert solution.details["masked"] == arrays["masked"].tolist() == expected
    assert "person_id" in linkage.as_arrays(dataset, mask_mentions=False)["source_feature_names"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("leak-control", []),
        ("leak-column", [f"the {side}'s column 'person_id' is a key" for side in ("source", "target")]),
        ("leak-offset", ["300 of 300 true pairs are at a constant row offset (target = source +1)"]),
    ],
)
def test_import_report_names_the_leak(name, expected):
    notes = linkage.read_dataset(FAULTS / name).notes
    assert [re.split(r"[:.] ", note.what)[0] for note in notes] == expected
