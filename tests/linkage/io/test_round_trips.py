"""Unusual text and images survive export and import, and no written CSV contains a live formula."""

import csv
import gc
import io
import unicodedata
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from PIL import Image

import linkage
from linkage.io.formats.images import create_thumbnail, load_oriented_image
from linkage.io.formats.registry import WRITERS
from linky.cli.main import main

UNUSUAL_IDS = ["a\rb", "a\nb", "a\r\nb", "a_x000D_b", "a_x005F_x000D_b", "a_x000D\rb", 'a"\r"b', "=1+1"]


@pytest.mark.parametrize("form", [None, "csv", "parquet", "xlsx"])
def test_unusual_ids_survive_export_and_import(make_dataset, tmp_path, form):
    dataset = make_dataset(UNUSUAL_IDS, UNUSUAL_IDS, truth=[(key, 7 - key) for key in range(8)])
    source = replace(dataset.source, identities=dataset.source.identities.with_columns(id="username"))
    dataset = replace(dataset, source=source)
    linkage.write_dataset(dataset, tmp_path, form)
    copy = linkage.read_dataset(tmp_path)
    assert (
        copy.source.identities["id"].to_list() == copy.target.identities["username"].to_list() == UNUSUAL_IDS
    )
    assert copy.truth["source", "target"].equals(dataset.truth["source", "target"])
    solution = linkage.link(dataset)
    linkage.write_solution(solution, dataset, tmp_path / "run.csv")
    assert linkage.read_solution(tmp_path / "run.csv", copy).rankings.equals(solution.rankings)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_line_ends_of_a_file_become_line_feeds(write_dataset_files, line_end):
    text = 'id,bio\n1,"two\nlines"\n2,5" tall\n'.replace("\n", line_end)
    dataset = linkage.read_dataset(write_dataset_files({"source/identities.csv": text}))
    assert dataset.source.identities["bio"].to_list() == ["two\nlines", '5" tall']


def test_images_with_non_ascii_names_are_read_from_a_zip_without_the_utf8_flag(inputs):
    with linkage.unpacked(inputs / "faults" / "names_zip_utf8.zip") as directory:
        dataset = linkage.read_dataset(directory)
    assert [len(network.images) for network in dataset.networks.values()] == [3, 3]


@pytest.mark.parametrize(("file_form", "cell_form"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_image_names_match_in_either_normal_form(inputs, tmp_path, file_form, cell_form):
    cell = unicodedata.normalize(cell_form, "josé 한.png")
    with zipfile.ZipFile(tmp_path / "dataset.zip", "w") as archive:
        archive.writestr("source/identities.csv", f"id,image\n1,{cell}\n")
        archive.write(
            inputs / "faults" / "gray16.png", f"source/images/{unicodedata.normalize(file_form, cell)}"
        )
    with linkage.unpacked(tmp_path / "dataset.zip") as directory:
        dataset = linkage.read_dataset(directory)
    assert (list(dataset.source.images), dataset.notes) == ([cell], ())


def test_images_of_a_zip_exist_as_long_as_the_dataset(inputs):
    network = linkage.read_dataset(inputs / "faults" / "names_zip_utf8.zip").target
    gc.collect()
    paths = list(network.images.values())
    assert [path.is_file() for path in paths] == [True] * 3
    del network
    gc.collect()
    assert not any(path.exists() for path in paths)


def test_16_bit_image_keeps_its_grey_levels(inputs):
    path = inputs / "faults" / "gray16.png"
    with Image.open(path) as image:
        expected = np.asarray(image) / 257
    assert np.asarray(load_oriented_image(path, "L", 8)) == pytest.approx(expected, abs=1)
    thumbnail = Image.open(io.BytesIO(create_thumbnail(path))).convert("L")
    assert np.abs(np.asarray(thumbnail) - expected).mean() < 3


def test_qrels_omit_sources_that_have_only_rejected_pairs():
    truth = pl.DataFrame(
        {"source": list("112"), "target": list("abc"), "status": ["confirmed", *["rejected"] * 2]}
    )
    file = io.BytesIO()
    WRITERS["trec"](truth, file)
    qrels = pytrec_eval.parse_qrel(file.getvalue().decode().splitlines())
    results = pytrec_eval.RelevanceEvaluator(qrels, {"recip_rank"}).evaluate(
        {"1": {"a": 1.0}, "2": {"c": 1.0}}
    )
    assert results == {"1": {"recip_rank": 1.0}}
    assert qrels["1"] == {"a": 1, "b": 0}


def test_commands_write_no_live_formula(write_dataset_files, tmp_path):
    ids = [f"=1+{number}" for number in range(6)]
    identities = "id,username\n" + "".join(f"{id},user{id}\n" for id in ids)
    edges = "from,to\n" + "".join(
        f"{ids[index - 1]},{id}\n{id},{ids[index - 1]}\n" for index, id in enumerate(ids)
    )
    files = {
        f"{side}/{name}.csv": text
        for side in ("source", "target")
        for name, text in [("identities", identities), ("edges", edges)]
    }
    dataset = str(
        write_dataset_files(files | {"truth.csv": "source,target\n" + "".join(f"{id},{id}\n" for id in ids)})
    )
    output = tmp_path / "output"
    output.mkdir()
    assert main(["link", dataset, "--method", "baseline", "--out", f"{output}/run.csv"]) == 0
    assert main(["convert", dataset, "--out", f"{output}/copy"]) == 0
    assert main(["split", dataset, "--share", "0.5", "--out", f"{output}/copy/splits"]) == 0
    assert main(["analyse", "friends", dataset, "--out", f"{output}/friends"]) == 0
    guarded_names = set()
    for path in output.rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not any(cell.startswith("=") for cell in cells), path
        if "'=1+1" in cells:
            guarded_names.add(path.stem)
    assert guarded_names >= {"run", "identities", "truth", "train50-seed0", "recommendations"}
    assert main(["score", f"{output}/copy", f"{output}/run.csv"]) == 0


def test_repeated_evaluation_option_is_rejected(inputs, capsys):
    argv = ["score", str(inputs / "tiny"), str(inputs / "runs" / "clean.csv"), "--k", "20", "--k"]
    assert main([*argv, "20"]) == 0
    with pytest.raises(SystemExit):
        main([*argv, "30"])
    assert "--k: expected one value, got 20 and 30" in capsys.readouterr().err
