"""The probability of each predicted link, from a calibrated solution or from held-out true pairs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.dataset import CONFIRMED, SIDES
from linkage.exceptions import InputError
from linkage.results.decisions import select_linked_pairs
from linkage.results.review import filter_open_candidates
from linkage.utils.arrays import Array

MIN_CALIBRATION_PAIRS = 50
# Calibration removes the true target from a list, and then needs a best candidate and its competitor.
MIN_CALIBRATION_DEPTH = 3
BOOTSTRAP_COUNT = 20
# The links are selected for their high estimates, so the mean over the fits would overstate their precision.
BOOTSTRAP_QUANTILE = 0.2

_SCORE = pl.col("score")


class LinkProbabilities(NamedTuple):
    """One-to-one links between unmatched identities, and the expected number of true pairs among those."""

    # The columns are source, target, score and probability.
    links: pl.DataFrame
    expected_true_pairs: float
    # The number of true pairs on which the scores were calibrated, or None if they were probabilities.
    calibration_pairs: int | None = None


def use_calibrated_scores(
    rankings: pl.LazyFrame, truth: pl.DataFrame, held_out: pl.DataFrame, candidate_recall: float
) -> LinkProbabilities:
    """Return the links of `rankings` whose scores are probabilities, conditioned on the `held_out` pairs.

    The method did not see `held_out`. If those are a random fraction c of the true pairs, a candidate that
    is not among them has its odds multiplied by 1 - c. `candidate_recall` is the fraction of true pairs
    that `rankings` list at all.
    """
    candidates = filter_open_candidates(rankings, truth).select(*SIDES, "score").collect()
    listed_count = rankings.join(held_out.lazy(), on=SIDES, how="semi").select(pl.len()).collect().item()
    held_out_sources = rankings.join(held_out.lazy(), on="source", how="semi")
    expected_count = candidates["score"].sum() + held_out_sources.select(_SCORE.sum()).collect().item()
    known_fraction = min(listed_count / (expected_count + 1), listed_count / (listed_count + 1))
    total = _SCORE.sum().over("source").clip(upper_bound=1)
    candidates = candidates.with_columns(
        probability=_SCORE * (1 - known_fraction) / (1 - known_fraction * total)
    )
    links = select_linked_pairs(
        candidates.lazy().with_columns(score="probability"), held_out.clear(), "one-to-one"
    )
    return LinkProbabilities(
        candidates.join(links, on=SIDES, how="semi"),
        float(candidates["probability"].sum()) / candidate_recall,
    )


def calibrate_scores(
    rankings: pl.LazyFrame, truth: pl.DataFrame, held_out: pl.DataFrame
) -> LinkProbabilities:
    """Return the links of `rankings` with probabilities that are fitted to the `held_out` true pairs.

    A link's probability is P(the source has a match) * P(its best candidate is true | it has a match), each
    from a logistic regression. Every held-out source has a match, so the same lists with the true target
    removed represent the sources that have none. Their fraction is estimated by expectation maximisation.

    Raises InputError if `held_out` or the candidate lists are too small.
    """
    prefix = "The solution's scores are not probabilities, and calibrating them requires"
    if held_out.height < MIN_CALIBRATION_PAIRS:
        raise InputError(
            f"{prefix} at least {MIN_CALIBRATION_PAIRS} confirmed pairs that it did not train on and that no "
            f"solution suggested, got {held_out.height}. Add such pairs, or run fusion."
        )
    # The held-out identities remain candidates, so that held-out and unmatched sources get the same features.
    other_truth = truth.join(held_out, on=SIDES, how="anti").filter(status=CONFIRMED)
    candidates = _add_target_margins(
        filter_open_candidates(rankings, other_truth).select(*SIDES, "score").collect()
    )
    depth = candidates["source"].unique_counts().to_numpy().max(initial=0)
    if depth < MIN_CALIBRATION_DEPTH:
        raise InputError(
            f"{prefix} lists of at least {MIN_CALIBRATION_DEPTH} candidates, got at most {depth}."
        )

    best = _select_best_candidates(candidates)
    complete = best.join(held_out, on="source", how="semi")
    true_pairs = held_out.with_columns(is_true=True)
    is_true = (
        complete.join(true_pairs, on=SIDES, how="left", maintain_order="left")["is_true"]
        .is_not_null()
        .to_numpy()
    )
    masked = _select_best_candidates(
        candidates.join(held_out, on="source", how="semi").join(held_out, on=SIDES, how="anti")
    )
    if min(is_true.sum(), masked.height) < MIN_CALIBRATION_PAIRS:
        raise InputError(
            f"{prefix} at least {MIN_CALIBRATION_PAIRS} held-out sources whose best candidate is true, "
            f"and as many with a false candidate, got {is_true.sum()} and {masked.height}."
        )
    unmatched = best.join(truth.filter(status=CONFIRMED), on="source", how="anti")
    reference_scores = best["score"].sort().to_numpy()
    features = [_compute_features(pairs, reference_scores) for pairs in (complete, masked, unmatched)]
    samples = _predict_probabilities(is_true, *features) if unmatched.height else np.empty((1, 0))
    scored = unmatched.select(*SIDES, "score").with_columns(
        probability=np.quantile(samples, BOOTSTRAP_QUANTILE, axis=0), mean_probability=samples.mean(axis=0)
    )
    scored = filter_open_candidates(scored.lazy(), truth).collect()
    links = select_linked_pairs(
        scored.lazy().with_columns(score="probability"), held_out.clear(), "one-to-one"
    )
    recall = is_true.sum() / held_out.height
    return LinkProbabilities(
        scored.drop("mean_probability").join(links, on=SIDES, how="semi"),
        float(scored["mean_probability"].sum() / recall),
        held_out.height,
    )


def _predict_probabilities(is_true: Array, complete: Array, masked: Array, unmatched: Array) -> Array:
    """Return, for each bootstrap fit, a probability for each row of the features `unmatched`.

    `complete` has the labels `is_true`, and `masked` is of the lists without their true target.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    from linkage.methods.fusion.calibration import compute_probabilities, estimate_match_rate

    scaler = StandardScaler()
    features = scaler.fit_transform(np.vstack([complete, masked]))
    queries = scaler.transform(unmatched)
    counts = [len(complete), len(masked)]
    has_match = np.repeat([True, False], counts)
    labels = np.pad(is_true, (0, len(masked)))
    list_ids = np.arange(len(queries))
    rng = np.random.default_rng(0)
    samples = []
    for _ in range(BOOTSTRAP_COUNT):
        # The Bayesian bootstrap. The two classes of `has_match` have equal total weights.
        weights = np.concatenate([rng.dirichlet(np.ones(count)) for count in counts]) * len(complete)
        match_model = LogisticRegression().fit(features, has_match, weights)
        ratios = np.exp(match_model.decision_function(queries).clip(-50, 50))
        match_probabilities = compute_probabilities(list_ids, ratios, estimate_match_rate(list_ids, ratios))
        # The masked lists together count as one false example, in case every complete list is correct.
        accuracy_model = LogisticRegression().fit(
            features, labels, np.where(has_match, weights, 1 / len(masked))
        )
        samples.append(match_probabilities * accuracy_model.predict_proba(queries)[:, 1])
    return np.array(samples)


def _add_target_margins(candidates: pl.DataFrame) -> pl.DataFrame:
    """Add `target_competitor`: the best score that another source gives to each candidate's target."""
    top_scores = _SCORE.top_k(2)
    competitors = candidates.group_by("target").agg(
        first=_SCORE.max(), second=pl.when(pl.len() > 1).then(top_scores.min())
    )
    competitor = pl.when(pl.col("first") == _SCORE).then("second").otherwise("first")
    return candidates.join(competitors, on="target").select(
        *SIDES, "score", target_competitor=competitor.fill_null(_SCORE.min())
    )


def _select_best_candidates(candidates: pl.DataFrame) -> pl.DataFrame:
    """Return each source's sole best candidate, with the score of the next one as `source_competitor`."""
    ordered = candidates.sort("source", "score", descending=[False, True])
    next_score = _SCORE.shift(-1).over("source").fill_null(_SCORE.min())
    is_sole_best = pl.col("source").is_first_distinct() & pl.struct("source", "score").is_unique()
    return ordered.with_columns(source_competitor=next_score).filter(is_sole_best)


def _compute_features(pairs: pl.DataFrame, reference_scores: Array) -> Array:
    """Return the quantiles of each pair's score and its competitors' in the sorted `reference_scores`."""
    scores = pairs.select("score", "source_competitor", "target_competitor").to_numpy()
    positions = sum(np.searchsorted(reference_scores, scores, side) for side in ("left", "right")) / 2
    quantiles = (positions + 0.5) / (len(reference_scores) + 1)
    is_mutual_best = scores[:, :1] > scores[:, 2:]
    return np.hstack([quantiles, quantiles**4, np.log(quantiles / (1 - quantiles)), is_mutual_best])
