import pytest

from linkage.experiments.checksums import hash_dataset
from linkage.experiments.inputs import Condition, LoadedDataset
from linkage.experiments.noise import add_noise
from linkage.results.evaluation_set import build_evaluation_set


def get_edges(network):
    return set(network.edges.select("from", "to").rows())


@pytest.mark.parametrize("noise", ["edges", "features", "names"])
def test_noise_depends_only_on_its_seed(study, noise):
    first, repeated, other_seed = (hash_dataset(add_noise(study, noise, 0.3, seed)) for seed in (1, 1, 2))
    assert first == repeated
    assert len({first, other_seed, hash_dataset(study)}) == 3


def test_edge_noise_moves_the_exact_fraction_and_stays_symmetric(study):
    original = get_edges(study.target)
    lower, higher = (get_edges(add_noise(study, "edges", level, 0).target) for level in (0.1, 0.5))
    assert len(higher) == len(original)
    assert len(original - higher) == 2 * round(0.5 * len(original) / 2)
    assert higher == {(end, start) for start, end in higher}
    assert original - lower < original - higher


def test_name_noise_substitutes_characters(study):
    before, after = (
        "".join(data.source.identities["username"]) for data in (study, add_noise(study, "names", 0.4, 0))
    )
    changed_fraction = sum(left != right for left, right in zip(before, after, strict=True)) / len(before)
    # One replacement in eight draws the same letter.
    assert changed_fraction == pytest.approx(0.4 * 7 / 8, abs=0.04)


def test_feature_noise_changes_only_attributes(study):
    before = study.source.identities
    after = add_noise(study, "features", 0.5, 0).source.identities
    assert 27 <= (before["passport"] != after["passport"]).sum() <= 30
    assert before.drop("team", "passport").equals(after.drop("team", "passport"))


def test_wrong_training_pairs_leave_the_test_pairs_unchanged(study):
    clean = study.splits["default"]
    noisy = add_noise(study, "training_pairs", 0.25, 0).splits["default"]
    assert len(set(noisy.training.rows()) - set(clean.training.rows())) == 5
    expected = build_evaluation_set(study.truth, clean).test_pairs
    assert build_evaluation_set(study.truth, noisy).test_pairs.equals(expected)


def test_noise_does_not_hide_a_key_column_from_masking(study):
    condition = Condition(LoadedDataset("study", study, {}), "default", 0, "features", 0.3)
    assert condition.build_dataset(False, mask_mentions=True).source.attributes == ["team"]
    assert "passport" in condition.build_dataset(False, mask_mentions=False).source.attributes
