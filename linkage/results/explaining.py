"""Error analysis: statistics and sentences that describe where solutions succeed and fail."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from linkage.dataset import PROPOSED, SIDES
from linkage.results.evaluation_set import EvaluationSet
from linkage.results.metrics import PRECISION_AT_1
from linkage.results.significance import run_sign_flip_test
from linkage.results.slices import compute_associations, compute_slice_accuracy, find_differing_slices
from linkage.results.traits import SIGNAL_TITLES, build_slicings, get_signal_similarities

MAX_DIFFERING_SLICES = 8
_ROLES = ("solution", "versus")


def explain(
    traits: pl.DataFrame,
    names: Sequence[str],
    ranks: Sequence[pl.DataFrame],
    *,
    network_names: Mapping[str, str] | None = None,
    hide_values: bool = False,
) -> dict[str, Any]:
    """Relate the Prec@1 of one or two solutions to the traits of the test pairs.

    Parameters
    ----------
    traits : polars.DataFrame
        The result of `traits_of`.
    names : sequence of str
        The name of each solution, for the sentences.
    ranks : sequence of polars.DataFrame
        The `Evaluation.ranks` of each solution. The result calls them `solution` and `versus`.
    network_names : mapping of str to str, optional
        The display name of each side.
    hide_values : bool
        Replace attribute values with numbered labels. Values that few identities share are never shown.

    Returns
    -------
    dict
        `slices` has the accuracy in each slice of each trait, and `associations` relates each solution's
        successes to the signals. With two solutions, `differing` lists the slices in which they differ
        most, and `p` is the p-value of their overall difference, from the test that `test` names.
        `precisions` has each solution's Prec@1. A tie for rank 1 earns its fractional score throughout.
    """
    scores = dict(zip(_ROLES, (frame[PRECISION_AT_1] for frame in ranks), strict=False))
    slicings = build_slicings(traits, network_names, hide_values=hide_values)
    result: dict[str, Any] = {
        "precisions": [query_scores.mean() for query_scores in scores.values()],
        "slices": [
            {"trait": slicing.trait, "title": slicing.title, "rows": compute_slice_accuracy(slicing, scores)}
            for slicing in slicings
        ],
        "associations": [
            _describe_associations(name, get_signal_similarities(traits), query_scores)
            for name, query_scores in zip(names, scores.values(), strict=True)
        ],
    }
    if len(ranks) == 2:
        rows = find_differing_slices(slicings, scores["solution"], scores["versus"])[:MAX_DIFFERING_SLICES]
        result["differing"] = [row | {"sentence": _describe_difference(row, names)} for row in rows]
        differences = scores["solution"] - scores["versus"]
        result["p"] = run_sign_flip_test(differences.to_numpy())
        is_binary = (differences == differences.round()).all()
        result["test"] = "McNemar's exact test" if is_binary else "paired randomisation test"
    return result


def _describe_associations(name: str, signals: Mapping[str, pl.Series], scores: pl.Series) -> dict[str, Any]:
    rows: list[dict[str, Any]] = [
        row | {"title": SIGNAL_TITLES.get(row["signal"], row["signal"])}
        for row in compute_associations(signals, scores)
    ]
    leading_signal = rows[0]["signal"] if rows and rows[0]["is_real"] else None
    if leading_signal:
        level = "high" if rows[0]["chance"] > 0.5 else "low"
        sentence = (
            f"{name} succeeds mostly on pairs with {level} {rows[0]['title']} similarity: "
            f"its mean is {rows[0]['when_right']:.2f} where {name} is correct, "
            f"and {rows[0]['when_wrong']:.2f} where it is wrong."
        )
    else:
        sentence = f"No signal is clearly associated with the successes or the mistakes of {name}."
    return {"name": name, "signals": rows, "leading": leading_signal, "sentence": sentence}


def _describe_difference(row: Mapping[str, Any], names: Sequence[str]) -> str:
    precisions = [(row[role]["value"], name) for role, name in zip(_ROLES, names, strict=True)]
    (high, better_name), (low, worse_name) = sorted(precisions, reverse=True)
    p_text = "p < 0.001" if row["p_holm"] < 0.001 else f"p = {row['p_holm']:.3f}"
    caveat = "" if row["is_real"] else ", not significant"
    return (
        f"On the {row['sources']:,} test pairs whose {row['title']} is {row['label']}, "
        f"{better_name} has Prec@1 {high:.2f} and {worse_name} {low:.2f} ({p_text}{caveat})."
    )


def find_unsolved_sources(ranks: Sequence[pl.DataFrame]) -> tuple[pl.Series, pl.Series]:
    """Return the test sources on which every solution in `ranks` is wrong, and those tied at best."""
    precision = pl.col(PRECISION_AT_1)
    scores = pl.concat(frame.select("source", precision) for frame in ranks)
    best_scores = scores.group_by("source").agg(precision.max()).sort("source")
    return best_scores.filter(precision == 0)["source"], best_scores.filter(precision > 0, precision < 1)[
        "source"
    ]


def find_disagreements(
    predictions: Sequence[pl.DataFrame], truth: pl.DataFrame, evaluation_set: EvaluationSet
) -> pl.DataFrame:
    """Return the pairs that solutions predict confidently although `truth` has another match for the source.

    `predictions` has each solution's unique best candidates, with their scores. A prediction is confident if
    it scores at least the median of that solution's correct predictions, and 90% of such predictions are
    correct. In the result, `solutions` counts the solutions that predict the pair, and `first` is the index
    of the first of them. A pair that awaits review is still a disagreement, with `is_proposed` set.
    """
    test_pairs = evaluation_set.test_pairs
    confident_errors = []
    for index, pairs in enumerate(predictions):
        min_score = pl.lit(pairs.join(test_pairs, on=SIDES, how="semi")["score"].median(), pl.Float64)
        confident = pairs.join(test_pairs, on="source", how="semi").filter(pl.col("score") >= min_score)
        errors = confident.join(test_pairs, on=SIDES, how="anti").select(*SIDES, first=index)
        confident_errors.append(errors if errors.height <= max(1, confident.height / 10) else errors.clear())
    counts = pl.concat(confident_errors).group_by(SIDES).agg(pl.col("first").min(), solutions=pl.len())
    true_targets = test_pairs.group_by("source").agg(true_target=pl.col("target").min())
    disagreements = (
        counts.join(truth.select(*SIDES, "status"), on=SIDES, how="left")
        .filter(pl.col("status").fill_null(PROPOSED) == PROPOSED)
        .with_columns(is_proposed=pl.col("status").is_not_null())
        .drop("status")
        .join(true_targets, on="source")
    )
    return disagreements.sort("solutions", *SIDES, descending=[True, False, False])
