"""Links at a target precision, the selection of pairs for review, and audits."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom

from linkage import InputError
from linkage.dataset import PAIRS_SCHEMA, RANKINGS_SCHEMA, SIDES, TRUTH_SCHEMA, conform_to_schema
from linkage.results.audit import measure_precision, sample_links
from linkage.results.evaluation_set import AUDIT_ORIGIN, QUEUE_ORIGIN, build_evaluation_set
from linkage.results.links import estimate_link_probabilities, select_links
from linkage.results.review import select_review_pairs

CALIBRATED = {"calibrated": True}
NO_PAIRS = PAIRS_SCHEMA.to_frame()


def build_rankings(*rows):
    return pl.DataFrame(rows, RANKINGS_SCHEMA, orient="row").lazy()


def build_truth(*rows):
    return conform_to_schema(pl.DataFrame(rows, [*SIDES, "status", "origin"], orient="row"), TRUTH_SCHEMA)


def simulate_scores(seed, match_count=900, depth=10):
    """Return noisy scores for 3,000 sources, of which source i < match_count matches target i."""
    rng = np.random.default_rng(seed)
    sources = np.arange(3000).repeat(depth)
    targets = rng.integers(3000, size=len(sources))
    targets[: match_count * depth : depth] = np.arange(match_count)
    scores = rng.normal(size=len(sources)) + 3.5 * ((sources == targets) & (sources < match_count))
    rankings = pl.DataFrame({"source": sources, "target": targets, "score": 50 * scores}).cast(
        RANKINGS_SCHEMA
    )
    return rankings.unique(SIDES, keep="first", maintain_order=True).lazy()


def test_the_largest_set_that_reaches_the_target_is_selected():
    truth = build_truth(
        (0, 0, "confirmed", "import"), (1, 1, "confirmed", QUEUE_ORIGIN), (2, 2, "rejected", QUEUE_ORIGIN)
    )
    rankings = build_rankings(
        (0, 0, 1),
        (2, 2, 0.999),
        (3, 1, 0.99),
        (4, 4, 0.98),
        (5, 4, 0.97),
        (6, 6, 0.84),
        (7, 7, 0.6),
        (7, 8, 0.1),
    )
    training = pl.DataFrame([(0, 0)], PAIRS_SCHEMA, orient="row")
    selection = select_links(estimate_link_probabilities(rankings, truth, training, CALIBRATED), truth, 0.9)
    assert selection.links.rows() == [
        (0, 0, None, "known"), (1, 1, None, "reviewed"), (4, 4, 0.98, "predicted"), (6, 6, 0.84, "predicted"),
    ]  # fmt: skip
    assert (
        selection.expected_precision,
        selection.expected_wrong,
        selection.expected_missed,
    ) == pytest.approx((0.91, 0.18, 1.67))


def test_a_tie_at_the_boundary_is_not_split():
    truth = build_truth()
    probabilities = estimate_link_probabilities(
        build_rankings((0, 0, 1), (1, 1, 0.8), (2, 2, 0.8)), truth, NO_PAIRS, CALIBRATED
    )
    assert [select_links(probabilities, truth, target).predicted.height for target in (0.89, 0.86)] == [1, 3]


@pytest.mark.parametrize("precision", [0, 1, 95, float("nan")])
def test_an_invalid_target_is_rejected(precision):
    probabilities = estimate_link_probabilities(build_rankings(), build_truth(), NO_PAIRS, CALIBRATED)
    with pytest.raises(InputError, match="precision must be strictly between 0 and 1"):
        select_links(probabilities, build_truth(), precision)


def test_probabilities_are_conditioned_on_pairs_that_the_method_did_not_see():
    # Of 1,000 candidates with probability 0.8, 800 are true. If 600 are known, 200 of the other 400 are true.
    truth = build_truth(*((key, key, "confirmed", "import") for key in range(600)))
    rankings = build_rankings(*((key, key, 0.8) for key in range(1000)))
    links = estimate_link_probabilities(rankings, truth, NO_PAIRS, CALIBRATED).links
    assert links["probability"].to_list() == pytest.approx([0.5] * 400, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_arbitrary_scores_are_calibrated_although_most_sources_have_no_match(seed):
    truth = build_truth(*((key, key, "confirmed", "import") for key in range(300)))
    selection = select_links(
        estimate_link_probabilities(simulate_scores(seed), truth, NO_PAIRS, {}), truth, 0.9
    )
    true_count = selection.predicted.filter(
        pl.col("source") == pl.col("target"), pl.col("source") < 900
    ).height
    # The estimate is a lower quantile. The best candidates as a whole have a precision of about 0.2.
    assert true_count / selection.predicted.height >= 0.9 - 0.02
    assert true_count > 350
    assert selection.expected_missed == pytest.approx(600 - true_count, abs=60)


def test_calibration_uses_no_training_pair_and_no_suggested_pair():
    origins = ["import"] * 100 + [QUEUE_ORIGIN, "solution"] * 50
    truth = build_truth(*((key, key, "confirmed", origin) for key, origin in enumerate(origins)))
    with pytest.raises(InputError, match=r"at least 50 confirmed pairs that it did not train on .* got 10\."):
        estimate_link_probabilities(simulate_scores(0), truth, truth.head(90).select(SIDES), {})
    with pytest.raises(InputError, match="lists of at least 3 candidates, got at most 1"):
        estimate_link_probabilities(simulate_scores(0, depth=1), truth, NO_PAIRS, {})


def test_a_pair_from_the_queue_or_an_audit_is_never_a_test_pair():
    origins = ["import", "solution", QUEUE_ORIGIN, AUDIT_ORIGIN]
    truth = build_truth(*((key, key, "confirmed", origin) for key, origin in enumerate(origins)))
    assert build_evaluation_set(truth, None, with_suggested=True).test_pairs.rows() == [(0, 0), (1, 1)]


def test_uncertain_pairs_of_both_case_types_are_selected_for_review():
    certain = [(key, key, 0.999999) for key in range(100)] + [(key, key, 1e-6) for key in range(100, 200)]
    contested = [row for key in range(200, 220) for row in ((key, key, 0.5), (key, key + 100, 0.45))]
    uncontested = [(key, key, 0.6) for key in range(220, 240)]
    truth = build_truth((200, 200, "unsure", QUEUE_ORIGIN), (220, 201, "confirmed", "import"))
    rankings = build_rankings(*certain, *contested, *uncontested)
    pairs = select_review_pairs(rankings, truth, 20, is_calibrated=True)
    assert pairs.height == pairs["target"].n_unique() == 20
    assert pairs.filter(pl.col("case") != "typical match")["source"].is_between(201, 239).sum() == 14
    assert set(pairs["case"]) == {"close competitor", "no close competitor", "typical match"}
    assert not {200, 220} & set(pairs["source"])
    assert 201 not in pairs["target"]


@pytest.mark.parametrize("true_count", [700, 900, 950, 980])
def test_the_audit_interval_covers_the_precision(true_count):
    intervals = [measure_precision(count, 100 - count, 0, 1000).interval for count in range(101)]
    is_covered = [lower <= true_count / 1000 <= upper for lower, upper in intervals]
    assert 0.93 < hypergeom.pmf(range(101), 1000, true_count, 100) @ is_covered < 0.98


def test_the_reported_reviews_halve_the_interval():
    result = measure_precision(90, 10, 0, 5000)
    size = 100 + result.reviews_to_halve
    larger = measure_precision(round(0.9 * size), size - round(0.9 * size), 0, 5000)
    assert np.diff(larger.interval) == pytest.approx(np.diff(result.interval) / 2, rel=0.02)
    assert measure_precision(90, 10, 0, 100) == (0.9, (0.9, 0.9), 0)


def test_unsure_answers_widen_the_interval():
    result = measure_precision(60, 0, 40, 5000)
    assert result.interval[0] < 0.6
    assert (result.precision, result.reviews_to_halve) == (1, None)


def test_an_audit_samples_links_without_replacement():
    sample = sample_links(build_rankings(*((key, key, 1) for key in range(1000))).collect(), 100, seed=0)
    assert sample["source"].n_unique() == 100
    assert 400 < sample["source"].mean() < 600


def test_one_error_does_not_exclude_a_precision_near_1():
    assert measure_precision(99, 1, 0, 5000).interval[1] > 0.999
