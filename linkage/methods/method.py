"""Define the interface that built-in methods and plug-ins implement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from linkage.dataset import PAIRS_SCHEMA, Network
from linkage.exceptions import InputError
from linkage.features import NodeFeatures, build_node_features
from linkage.parameters import ParameterSet, parameter
from linkage.utils.progress import ProgressCallback

__all__ = [
    "CONTRIBUTIONS",
    "TIE_CAP",
    "DatasetStats",
    "Method",
    "Parameters",
    "Task",
    "keep_best",
    "parameter",
]

# A tie at the cut-off is included, unless the list would then exceed top_k by more than this.
TIE_CAP = 1000
# Optional columns of a method's output: the contribution of each signal category to the pair's score.
CONTRIBUTIONS = ("profile", "content", "network")


@dataclass(frozen=True)
class Parameters(ParameterSet):
    """Hold the parameters that every method has. A subclass adds fields with `parameter`.

    Parameters
    ----------
    top_k : int
        The number of candidates per source, excluding training targets and ties.
    seed : int
        The seed of every random step.
    mask_mentions : bool
        Whether to mask key columns, and URLs and handles that name an account on the other network.
    """

    top_k: int = parameter(
        100,
        "Candidates per source",
        "Each source keeps this many candidates, not counting training targets and ties.",
        (1, 1000),
    )
    seed: int = parameter(
        0, "Random seed", "Runs with the same seed make the same random choices.", (0, 2**31 - 1)
    )
    mask_mentions: bool = parameter(
        True,
        "Mask mentions",
        "Columns that identify the true pairs, such as a shared person id, and each URL or @handle that "
        "names an account on the other network, are hidden from "
        "the method.",
    )


@dataclass(frozen=True)
class Task:
    """Hold the input of a method, which never includes the test pairs.

    Parameters
    ----------
    source, target : Network
        The networks to link.
    training : polars.DataFrame
        The training pairs, as `source` and `target` keys.
    progress : callable
        Reports the completed fraction and the current activity.
    details : dict
        Filled by the method and recorded with its solution. The values must be JSON values that
        name no identity.
    validation : polars.DataFrame
        The subset of `training` that the split marks `valid`, which `as_arrays` exports as `valid_pairs`.
    """

    source: Network
    target: Network
    training: pl.DataFrame
    progress: ProgressCallback
    details: dict[str, Any] = field(default_factory=dict)
    validation: pl.DataFrame = field(default_factory=PAIRS_SCHEMA.to_frame)

    @cached_property
    def features(self) -> NodeFeatures:
        """Both networks' sparse feature matrices, with the same named columns."""
        return build_node_features(self.source, self.target)


@dataclass(frozen=True)
class DatasetStats:
    """Hold the counts that determine whether a method can run, which are known without loading the data.

    Parameters
    ----------
    signals : mapping
        For each side, the result of `linkage.summary.signal_counts`.
    training_pairs : int
        The number of training pairs.
    identity_counts : mapping
        For each side, the number of identities.
    shared_attributes : tuple of str
        The attribute columns that both networks have, from which node features are derived.
    """

    signals: Mapping[str, Mapping[str, int]]
    training_pairs: int
    identity_counts: Mapping[str, int] = field(default_factory=dict)
    shared_attributes: tuple[str, ...] = ()

    def has(self, *signals: str) -> bool:
        """Return whether each network has at least one of `signals`."""
        return all(any(counts[signal] for signal in signals) for counts in self.signals.values())


@dataclass(frozen=True)
class Method[P: Parameters]:
    """Describe a linkage method.

    Parameters
    ----------
    title, summary : str
        The name and the one-sentence description that users see.
    needs : tuple of str
        The signals that both networks must have, as `linkage.summary.signal_counts` names them.
    parameters : type
        `Parameters`, or a frozen dataclass that extends it.
    run : callable
        Takes a `Task` and the parameters, and returns a frame of `source` and `target` keys and `score`.
    lacks : callable, optional
        Checks requirements that `needs` cannot express. Takes a `DatasetStats` and the parameters, and
        returns the unmet requirement, such as "at least 10 training pairs", or None.
    version : int
        Incremented whenever the same input would get different scores.
    profiles_only : bool
        Whether the method uses no edges, posts or images, so that they need not be loaded.
    uses_training : bool
        Whether the scores depend on the training pairs. If not, a solution can be scored under any split.
    """

    title: str
    summary: str
    needs: tuple[str, ...]
    parameters: type[P]
    run: Callable[[Task, P], pl.DataFrame]
    lacks: Callable[[DatasetStats, P], str | None] | None = None
    version: int = 1
    profiles_only: bool = False
    uses_training: bool = True

    def check_requirements(self, stats: DatasetStats, parameters: P) -> None:
        """Raise InputError if the method cannot run with `parameters` on a dataset that has `stats`."""
        for side, counts in stats.signals.items():
            for signal in self.needs:
                if not counts[signal]:
                    raise InputError(f"{self.title} needs {signal}, and the {side} network has none.")
        if self.lacks and (requirement := self.lacks(stats, parameters)):
            raise InputError(f"{self.title} needs {requirement}.")

    def get_unmet_requirement(self, stats: DatasetStats) -> str:
        """Return why the method cannot run on `stats` with its default parameters, or "" if it can."""
        try:
            self.check_requirements(stats, self.parameters())
        except InputError as error:
            return str(error)
        return ""


def keep_best(rankings: pl.DataFrame, training: pl.DataFrame, top_k: int) -> pl.DataFrame:
    """Truncate each source's candidates to the `top_k` best, without splitting a tie.

    A tie at the cut-off is included in full, or dropped in full if the list would exceed
    `top_k + TIE_CAP` candidates.

    Parameters
    ----------
    rankings : polars.DataFrame
        Candidates with `source`, `target` and `score`, and any other columns.
    training : polars.DataFrame
        The training pairs. Their targets are retained, but do not count toward `top_k`.
    top_k : int
        The number of candidates per source.

    Returns
    -------
    polars.DataFrame
        The retained rows, sorted by source, descending score and target.
    """
    is_counted = ~pl.col("target").is_in(training["target"].implode())
    ordered = rankings.sort("source", "score", "target", descending=[False, True, False])
    ranks = ordered.select("source", "score", is_counted=is_counted, rank=is_counted.cum_sum().over("source"))
    count_before_tie = (pl.col("rank") - pl.col("is_counted")).first().over("source", "score")
    count_through_tie = pl.col("rank").last().over("source", "score")
    is_retained = (count_before_tie < top_k) & (count_through_tie <= top_k + TIE_CAP)
    return ordered.filter(ranks.select(is_retained).to_series())
