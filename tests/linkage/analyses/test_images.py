import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import skimage
from PIL import Image
from safetensors.numpy import load_file
from scipy.io import savemat

from linkage import Dataset, InputError, Network, read_dataset
from linkage.analyses import analyse
from linkage.analyses.base import AnalysisCache
from linkage.analyses.images.calibration import ExponentialModel
from linkage.analyses.images.resnet import ResNet, load_pixels
from linkage.dataset import EDGES_SCHEMA, POSTS_SCHEMA, conform_to_schema
from tests.utils import planted

PHOTOGRAPH_DIRECTORY = Path(skimage.__file__).parent / "data"


def analyse_images(network, **parameters):
    return analyse(Dataset(network, Network.create_empty("None")), "images", **{"labels": 40, **parameters})


def get_values_by_method(findings, column, table="methods"):
    return dict(findings.tables[table].frame["method", column].rows())


@pytest.fixture(scope="module")
def network():
    return planted.generate_image_network()


def test_images_predict_planted_ties(network):
    findings = analyse_images(network, triplet=False)
    precision = get_values_by_method(findings, "precision")
    assert findings.figures["AUC"] >= 0.85
    assert min(precision["images"], precision["friends-of-friends"]) >= 0.3 > 0.1 > precision["random"]
    assert findings.figures["Brier score"] < findings.figures["Brier score of the prior alone"]
    assert findings.tables["reasons"].frame["connected"].mean() >= 0.3
    assert "inferred" not in findings.tables


def test_shuffled_authors_give_a_random_auc(network):
    vectors = network.vectors.with_columns(pl.col("author").shuffle(seed=0))
    assert 0.45 <= analyse_images(replace(network, vectors=vectors)).figures["AUC"] <= 0.55


def test_the_triplet_head_ignores_noise_features_and_does_not_learn_from_shuffled_ties():
    noisy = planted.generate_image_network(noise_dimensions=32)
    auc = get_values_by_method(analyse_images(noisy), "AUC")
    assert auc["triplet head"] >= auc["images"] + 0.1
    shuffled = noisy.edges.with_columns(pl.col("to").shuffle(seed=0))
    assert get_values_by_method(analyse_images(replace(noisy, edges=shuffled)), "AUC")["triplet head"] <= 0.55


def test_a_planted_attribute_is_inferred_and_a_shuffled_one_is_not(network):
    team = pl.Series("team", [None] * 20 + [f"team {key % 2}" for key in range(20, 200)])
    planted_findings, shuffled_findings = (
        analyse_images(
            replace(network, identities=network.identities.with_columns(column)),
            attribute="team",
            triplet=False,
        )
        for column in (team, team.shuffle(seed=0))
    )
    assert get_values_by_method(planted_findings, "accuracy", "attribute") == pytest.approx(
        {"vote of the most alike": 1, "majority": 0.5}, abs=0.05
    )
    assert get_values_by_method(shuffled_findings, "accuracy", "attribute")["vote of the most alike"] < 0.6
    assert planted_findings.tables["inferred"].frame["inferred value"].to_list() == ["team 0", "team 1"] * 10
    with pytest.raises(InputError, match=r"attribute must be one of .* got 'team'"):
        analyse_images(network, attribute="team")


def test_ties_predicted_only_by_duplicates_are_not_predicted_without_them(network):
    originals = network.vectors.with_columns(pl.col("author").shuffle(seed=0))
    duplicates = network.vectors.filter(pl.col("author") < 10).rename({"author": "group"})
    authors = originals.select(pl.col("author").unique()).with_columns(group=pl.col("author") % 10)
    vectors = pl.concat([originals, authors.join(duplicates, on="group").select(originals.columns)])
    auc = get_values_by_method(analyse_images(replace(network, vectors=vectors), triplet=False), "AUC")
    assert auc["images"] > 0.85 > 0.6 > auc["without duplicates"]


def test_with_no_ties_there_is_a_ranking_and_no_probability(network):
    reasons = analyse_images(replace(network, edges=EDGES_SCHEMA.to_frame())).tables["reasons"].frame
    assert "probability" not in reasons.columns
    assert (reasons["id"] % 10 == reasons["recommended"] % 10).mean() > 0.8


def test_probabilities_are_calibrated_when_similarities_are_not_exponential(network):
    findings = analyse_images(replace(network, vectors=network.vectors[::30]), triplet=False)
    reasons = findings.tables["reasons"].frame
    assert "isotonic" in findings.notes[0]
    assert reasons["probability"].mean() == pytest.approx(reasons["connected"].mean(), abs=0.08)


def test_the_probability_follows_bayes_rule():
    connected = 0.1 * 2 * np.exp(-2 * 0.4)
    unconnected = 0.9 * 5 * np.exp(-5 * 0.4)
    assert ExponentialModel(0.1, 2, 5).predict_probabilities(0.4) == pytest.approx(
        connected / (connected + unconnected)
    )


@pytest.mark.parametrize("is_transposed", [False, True])
def test_the_published_file_format_is_read_with_one_based_image_ids(tmp_path, is_transposed):
    vectors = np.arange(12.0).reshape(3, 4)
    savemat(tmp_path / "x.mat", {"features": vectors.T if is_transposed else vectors})
    savemat(tmp_path / "dataFd.mat", {"follows": np.array([[373741227.0, 300000002]])})
    (tmp_path / "dataImageBy").write_text("200000003,373741227\n200000001,300000002\n200000002,300000002\n")
    network = read_dataset(tmp_path).source
    ids = network.identities["id"]
    shared = sorted((vector[0], ids[author]) for author, vector in network.vectors["author", "vector"].rows())
    assert shared == [(0, "300000002"), (4, "300000002"), (8, "373741227")]
    assert [ids[key] for key in network.edges["from", "to"].row(0)] == ["373741227", "300000002"]
    (tmp_path / "dataImageBy").write_text("200000000,373741227\n")
    with pytest.raises(InputError, match="from 1 to"):
        read_dataset(tmp_path)


def test_the_resnet_classifies_a_cat_and_a_coffee(resnet_weights):
    """The pretrained classifier maps the features to an ImageNet cat class and to the espresso class."""
    features = ResNet("resnet18").encode_batch(
        [load_pixels(PHOTOGRAPH_DIRECTORY / name) for name in ("chelsea.png", "coffee.png")]
    )
    weights = load_file(resnet_weights)
    cat, coffee = (features @ weights["fc.weight"].T + weights["fc.bias"]).argmax(axis=1)
    assert (cat in range(281, 286), coffee) == (True, 967)


def test_photographs_are_encoded_once_with_weights_from_a_local_directory(
    resnet_weights, tmp_path, monkeypatch
):
    files = {}
    for key, name in enumerate(["chelsea.png", "coffee.png", "rocket.jpg"] * 2):
        photograph = Image.open(PHOTOGRAPH_DIRECTORY / name)
        path = tmp_path / f"{key}.jpg"
        photograph.crop((10 * key, 5 * key, *photograph.size)).save(path)
        files[path.name] = path
    files["broken.jpg"] = tmp_path / "broken.jpg"
    files["broken.jpg"].write_bytes(files["0.jpg"].read_bytes()[:900])
    posts = conform_to_schema(pl.DataFrame({"author": range(7), "image": list(files)}), POSTS_SCHEMA)
    network = planted.build_network(7, posts=posts, images=files)
    cache = AnalysisCache((tmp_path,), tmp_path)
    with pytest.raises(InputError, match="or a ResNet"):
        analyse_images(network)
    monkeypatch.setenv("LINKY_MODELS", str(tmp_path))
    with pytest.raises(InputError, match="has no resnet18"):
        analyse_images(network, encoder="resnet18")
    (tmp_path / "resnet18").mkdir()
    shutil.copy(resnet_weights, tmp_path / "resnet18/model.safetensors")
    first, second = (analyse_images(network, encoder="resnet18", labels=3, cache=cache) for _ in range(2))
    assert first.notes[0] == "Pictures encoded: 6. Cached: 0. Unreadable: 1."
    assert second.notes[0] == "Pictures encoded: 0. Cached: 6. Unreadable: 1."
    pairs = second.tables["reasons"].frame["id", "recommended", "their pictures"].rows()
    assert pairs == [(key, (key + 3) % 6, [f"{(key + 3) % 6}.jpg"]) for key in range(6)]
