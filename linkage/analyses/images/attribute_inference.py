"""Infer a user's attribute by a weighted vote of the users with the most similar images."""

import numpy as np
import polars as pl

from linkage.analyses.recommendation import iter_batches, select_top_k
from linkage.analyses.results import AnalysisTable
from linkage.dataset import KEY_DTYPE, Network
from linkage.exceptions import InputError, quote_value
from linkage.utils.arrays import Array

NEIGHBOUR_COUNT = 15
MAX_CLASS_COUNT = 100


def get_attribute_values(network: Network, attribute: str, keys: Array) -> pl.Series:
    """Return `attribute` as strings for the identities `keys`, or raise `InputError` if it is unsuitable."""
    choices = ["location", *network.attributes]
    if attribute not in choices:
        raise InputError(f"attribute must be one of {', '.join(choices)}, got {quote_value(attribute)}.")
    values = network.identities[attribute].alias("value").gather(keys).cast(pl.String)
    class_count = values.drop_nulls().n_unique()
    if not 2 <= class_count <= MAX_CLASS_COUNT:
        raise InputError(
            f"attribute {quote_value(attribute)} must have 2 to {MAX_CLASS_COUNT} distinct values "
            f"among the users who share images, got {class_count}."
        )
    return values


def infer_attribute(
    values: pl.Series, profiles: Array, users: Array, keys: Array, side: str, seed: int
) -> dict[str, AnalysisTable]:
    """Predict `values` for `users`, and return the tables "attribute" and "inferred".

    A user is never their own neighbour, so the reported accuracy is the leave-one-out accuracy.
    """
    classes = values.drop_nulls().unique().sort()
    is_known = values.is_not_null().to_numpy()
    codes = values.rank("dense").fill_null(1).to_numpy().astype(int) - 1
    rng = np.random.default_rng(seed)
    votes = np.zeros((len(values), len(classes)))
    for batch in iter_batches(users, len(profiles)):
        neighbours = select_top_k(batch, profiles[batch] @ profiles.T * is_known, NEIGHBOUR_COUNT, rng)
        np.add.at(votes, (batch[:, None], codes[neighbours.recommended]), neighbours.scores)
    predictions = votes.argmax(axis=1)
    has_votes = votes.any(axis=1)

    test_users = users[is_known[users]]
    is_correct_by_method = {
        "vote of the most alike": (predictions == codes) & has_votes,
        "majority": codes == np.bincount(codes[is_known]).argmax(),
    }
    accuracy = pl.DataFrame(
        {"method": method, "accuracy": float(is_correct[test_users].mean())}
        for method, is_correct in is_correct_by_method.items()
    )
    inferred_users = np.flatnonzero(has_votes & ~is_known)
    inferred = pl.DataFrame(
        {
            "id": pl.Series(keys[inferred_users], dtype=KEY_DTYPE),
            "inferred value": classes.gather(predictions[inferred_users]),
            "share of the vote": votes[inferred_users].max(axis=1) / votes[inferred_users].sum(axis=1),
        }
    )
    warning = "Guesses about people who gave no value. They are no facts, and are never added to a profile."
    return {
        "attribute": AnalysisTable(
            "Inferring the attribute", f"Leaving one out, over {len(test_users):,} people.", accuracy
        ),
        "inferred": AnalysisTable("Inferred values", warning, inferred, {"id": side}),
    }
