"""Selection of one-to-one links at a target precision, together with the confirmed pairs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from linkage.dataset import CONFIRMED, PAIRS_SCHEMA, SIDES, Dataset
from linkage.exceptions import InputError
from linkage.results.evaluation_set import REVIEW_ORIGINS, SUGGESTED_ORIGINS
from linkage.results.link_probabilities import LinkProbabilities, calibrate_scores, use_calibrated_scores
from linkage.results.training_checks import get_recorded_pairs, get_training_by_split
from linkage.solution import Solution

DEFAULT_PRECISION = 0.95
# A confirmed pair with one of these origins has the status "reviewed" in a table of links.
_REVIEWED_ORIGINS = (*SUGGESTED_ORIGINS, *REVIEW_ORIGINS, "bio")
_DETAIL_LIMITS = {"calibrated": 1, "held-out recall": 1, "held-out prec@1": 1, "held-out pairs": 2**32}


@dataclass(frozen=True)
class LinkSelection:
    """The links that reach a target precision, and their expected errors.

    Parameters
    ----------
    links : polars.DataFrame
        The `source` and `target` keys, `score` and `status` of each link. `status` is "known", "reviewed"
        or "predicted". `score` is the probability of a predicted link, and null for a confirmed pair.
    expected_precision : float or None
        The mean probability of the predicted links, or None if there is none.
    expected_wrong : float
        The expected number of false positives among the predicted links.
    expected_missed : float
        The expected number of true pairs that are not in `links`.
    calibration_pairs : int or None
        The number of held-out pairs on which the scores were calibrated, or None if the method did that.
    """

    links: pl.DataFrame
    expected_precision: float | None
    expected_wrong: float
    expected_missed: float
    calibration_pairs: int | None

    @property
    def predicted(self) -> pl.DataFrame:
        """The rows of `links` that are not confirmed."""
        return self.links.filter(status="predicted")

    def build_summary(self) -> dict[str, Any]:
        """Return the number of links of each status, and the other fields."""
        counts = {name: self.links.filter(status=name).height for name in ("known", "reviewed", "predicted")}
        return counts | {name: value for name, value in vars(self).items() if name != "links"}

    def build_table(self, dataset: Dataset) -> pl.DataFrame:
        """Return `links` with the ids and usernames of `dataset`."""
        return build_links_table(
            self.links, {side: network.identities for side, network in dataset.networks.items()}
        )


def build_links_table(links: pl.DataFrame, identities: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Return `links` with each side's `id` and `username`, from the `identities` that its keys index."""
    columns = {side: identities[side]["id"].gather(links[side]) for side in SIDES}
    columns |= {f"{side}_username": identities[side]["username"].gather(links[side]) for side in SIDES}
    return pl.DataFrame(columns).hstack(links.select("score", "status"))


def validate_precision(precision: float) -> None:
    """Raise InputError unless `precision` is a valid target."""
    if not 0 < precision < 1:
        raise InputError(f"precision must be strictly between 0 and 1, such as 0.95, got {precision:g}.")


def estimate_link_probabilities(
    rankings: pl.LazyFrame, truth: pl.DataFrame, training: pl.DataFrame, details: Mapping[str, Any]
) -> LinkProbabilities:
    """Return the one-to-one links between identities that have no confirmed pair, with their probabilities.

    Parameters
    ----------
    rankings : polars.LazyFrame
        The `Solution.rankings`.
    truth : polars.DataFrame
        The result of `Dataset.get_known_truth`.
    training : polars.DataFrame
        The keys of the pairs that the solution trained on.
    details : mapping
        The `Solution.details`. If "calibrated" is true, the scores are used as probabilities.

    Raises
    ------
    InputError
        If the scores are not probabilities, and there are too few held-out pairs to calibrate them.
    """
    # A pair that a solution suggested is no random sample of the true pairs.
    is_suggested = pl.col("origin").is_in((*SUGGESTED_ORIGINS, *REVIEW_ORIGINS)).fill_null(False)
    independent = truth.filter(~is_suggested, status=CONFIRMED).select(SIDES)
    held_out = independent.join(training, on="source", how="anti").join(training, on="target", how="anti")
    details = extract_calibration_details(details)
    if not details.get("calibrated"):
        return calibrate_scores(rankings, truth, held_out)
    if not rankings.select(pl.col("score").is_between(0, 1).all()).collect().item():
        raise InputError("The solution is recorded as calibrated, but has a score outside [0, 1].")
    return use_calibrated_scores(rankings, truth, held_out, details.get("held-out recall") or 1)


def extract_calibration_details(details: Mapping[str, Any]) -> dict[str, Any]:
    """Return the valid calibration and held-out entries of `details`, which a user may edit."""
    return {
        name: details[name]
        for name, max_value in _DETAIL_LIMITS.items()
        if isinstance(details.get(name), int | float) and 0 <= details[name] <= max_value
    }


def select_links(
    probabilities: LinkProbabilities, truth: pl.DataFrame, precision: float = DEFAULT_PRECISION
) -> LinkSelection:
    """Select the most predicted links whose mean probability is at least `precision`.

    Parameters
    ----------
    probabilities : LinkProbabilities
        The result of `estimate_link_probabilities`.
    truth : polars.DataFrame
        The result of `Dataset.get_known_truth`. Its confirmed pairs are included, and do not count toward
        `precision`.
    precision : float
        The target, strictly between 0 and 1.

    Returns
    -------
    LinkSelection

    Raises
    ------
    InputError
        If `precision` is out of range.
    """
    validate_precision(precision)
    probability = pl.col("probability")
    ordered = probabilities.links.sort("probability", "source", descending=[True, False])
    ordered = ordered.with_columns(running_mean=probability.cum_sum() / probability.cum_count())
    # Equal probabilities are selected together, since only ids could decide between them.
    running_mean = pl.col("running_mean").last().over("probability")
    predicted = ordered.filter(running_mean >= precision).select(
        *SIDES, score=probability, status=pl.lit("predicted")
    )
    status = (
        pl.when(pl.col("origin").is_in(_REVIEWED_ORIGINS)).then(pl.lit("reviewed")).otherwise(pl.lit("known"))
    )
    confirmed = truth.filter(status=CONFIRMED).select(*SIDES, score=pl.lit(None, pl.Float64), status=status)
    expected_true = float(predicted["score"].sum())
    return LinkSelection(
        links=pl.concat([confirmed.sort("status", *SIDES), predicted]),
        expected_precision=expected_true / predicted.height if predicted.height else None,
        expected_wrong=predicted.height - expected_true,
        expected_missed=max(probabilities.expected_true_pairs - expected_true, 0),
        calibration_pairs=probabilities.calibration_pairs,
    )


def decide_links(
    dataset: Dataset, solution: Solution, precision: float = DEFAULT_PRECISION, split: str | None = None
) -> LinkSelection:
    """Select the confirmed pairs, and the most one-to-one links of `solution` that reach `precision`.

    Parameters
    ----------
    dataset : Dataset
        The dataset. It needs no test pairs if `solution` is calibrated.
    solution : Solution
        The result of `link` or `read_solution`.
    precision : float
        The expected precision that the predicted links must reach, strictly between 0 and 1.
    split : str, optional
        The split that `solution` trained on, in addition to the pairs of its training record. Without a
        record, the default is the dataset's only split.

    Returns
    -------
    LinkSelection

    Raises
    ------
    InputError
        If `precision` or `split` is invalid, or if the scores are not probabilities and cannot be calibrated.
    """
    training = [PAIRS_SCHEMA.to_frame()]
    if (split or not solution.training) and (selected_split := dataset.get_split(split)):
        training.append(selected_split.training)
    truth = dataset.get_known_truth()
    if solution.training and not solution.training.is_empty:
        recorded_ids = get_recorded_pairs(solution.training, get_training_by_split(dataset))
        truth_ids = dataset.with_ids(truth)
        is_seen = pl.any_horizontal(pl.col(side).is_in(recorded_ids[side].implode()) for side in SIDES)
        training.append(truth.filter(truth_ids.select(is_seen).to_series()).select(SIDES))
    probabilities = estimate_link_probabilities(
        solution.rankings.lazy(), truth, pl.concat(training), solution.details
    )
    return select_links(probabilities, truth, precision)
