"""Display labels and definitions of the terms in the results of analyses."""

import re
from collections.abc import Iterable

# Maps the pattern of a term to its definition, in which {} is the number that the pattern captures.
_DEFINITIONS = {
    "KS": "Kolmogorov-Smirnov distance between the similarities of connected and unconnected pairs (0 to 1).",
    "AUC": "area under the ROC curve; 0.5 is chance and 1 is perfect separation.",
    "MRR": "mean reciprocal rank of the first correct item.",
    r"S@(\d+)": "success at {0}, the fraction of queries with a correct item in the top {0}.",
    "F1?": "harmonic mean of precision and recall.",
    "aNCCG": "how much more an article's posters concentrate in one community than by chance (0 is chance).",
    "Brier score": "mean squared error of the predicted probabilities; lower is better.",
    "transfer ratio": "the fraction of ties between linked users that also exist on the other network.",
    "regions": "sets of users who post about the same topics in the same intervals.",
    "truncated": "whether the search for regions reached its step limit.",
    "labels": "clusters of similar posted images.",
}
# The stored names are public, so pages replace the unclear ones when they display them.
_DISPLAY_LABELS = {
    "days an interval": "days per interval",
    "pictures": "posted images",
    "their pictures": "the other user's images",
    "id": "user",
    "account there": "account on the other network",
    "follows there": "follows on the other network",
    "cumulative share": "cumulative fraction of pairs",
    "x": "first component",
    "y": "second component",
}


def get_display_label(name: str) -> str:
    """Return the label of the statistic, column or axis `name`."""
    return _DISPLAY_LABELS.get(name, name)


def find_definitions(labels: Iterable[object]) -> list[tuple[str, str]]:
    """Return each term that occurs in `labels`, with its definition."""
    text = " ".join(map(str, labels))
    definitions = {
        match[0]: definition.format(*match.groups())
        for pattern, definition in _DEFINITIONS.items()
        for match in re.finditer(rf"\b{pattern}\b", text)
    }
    return list(definitions.items())
