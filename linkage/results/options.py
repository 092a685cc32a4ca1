"""Evaluation options: the conventions in which published evaluations differ."""

from dataclasses import dataclass

import numpy as np

from linkage.exceptions import InputError, quote_value
from linkage.results.metrics import Metric, RankMetric, select_metrics

# The values of each option, with their labels. The first value is the default.
OPTION_CHOICES = {
    "direction": {
        "forward": "source to target",
        "backward": "target to source",
        "both": "mean of both directions",
    },
    "candidates": {
        "untrained": "training identities removed",
        "test": "candidates limited to the test pairs",
        "all": "all candidates, training ones too",
    },
    "ties": {
        "expected": "ties at their expected value",
        "best": "best-case ties",
        "worst": "worst-case ties",
    },
}
MAX_K = 100_000


@dataclass(frozen=True)
class EvaluationOptions:
    """The keyword options of `linkage.score`, which documents them."""

    direction: str = "forward"
    candidates: str = "untrained"
    ties: str = "expected"
    k: int | None = None
    auc: bool = False
    with_suggested: bool = False

    def __post_init__(self) -> None:
        for name, choices in OPTION_CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, got {quote_value(value)}.")
        if self.k is not None:
            if not isinstance(self.k, int | np.integer) or not 1 <= self.k <= MAX_K:
                raise InputError(f"k must be an integer in [1, {MAX_K}], got {self.k!r}.")
            # A narrow NumPy integer would overflow in rank arithmetic.
            object.__setattr__(self, "k", int(self.k))

    @property
    def metric_definitions(self) -> list[Metric]:
        """The enabled metrics, in display order."""
        return list(select_metrics(self.k, self.auc).values())

    @property
    def metrics(self) -> list[str]:
        """The keys of the enabled metrics."""
        return [metric.key for metric in self.metric_definitions]

    @property
    def metric_labels(self) -> list[str]:
        """The column headers of the enabled metrics."""
        return [metric.label for metric in self.metric_definitions]

    @property
    def cutoffs(self) -> dict[str, int]:
        """The cutoff rank of each enabled metric that has one, by key."""
        return {
            metric.key: metric.cutoff
            for metric in self.metric_definitions
            if isinstance(metric, RankMetric) and metric.cutoff
        }

    @property
    def labels(self) -> list[str]:
        """The descriptions of these options, which are reported with the metrics."""
        labels = [choices[getattr(self, name)] for name, choices in OPTION_CHOICES.items()]
        if self.with_suggested:
            labels.append("with pairs that a solution suggested")
        return labels


DEFAULT_OPTIONS = EvaluationOptions()
