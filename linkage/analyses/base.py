"""The interface of an analysis. Its parameters define its web form, REST field and command-line flags."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from linkage.analyses.links import filter_one_to_one
from linkage.analyses.results import Findings
from linkage.dataset import CONFIRMED, SIDES, Dataset, Network
from linkage.exceptions import InputError
from linkage.parameters import ParameterSet, parameter
from linkage.utils.progress import ProgressCallback

# Maps each side to the result of `linkage.summary.signal_counts` for its network.
SignalCounts = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class AnalysisParameters(ParameterSet):
    """The parameters that every analysis accepts."""

    side: str = parameter("source", "Network", "The analysis runs on this network.", choices=SIDES)
    seed: int = parameter(
        0, "Random seed", "Runs with the same seed make the same random choices.", (0, 2**31 - 1)
    )


@dataclass(frozen=True)
class AnalysisCache:
    """The directories that hold cached results of earlier runs, and the directory that this run writes to."""

    read_directories: tuple[Path, ...] = ()
    write_directory: Path | None = None


@dataclass(frozen=True)
class AnalysisContext:
    """The inputs of one run, apart from its parameters."""

    dataset: Dataset
    side: str
    # A solution's pairs, if they replace the ground truth.
    predicted_links: pl.DataFrame | None
    progress: ProgressCallback
    cache: AnalysisCache

    @property
    def opposite_side(self) -> str:
        return SIDES[1 - SIDES.index(self.side)]

    @property
    def network(self) -> Network:
        return self.dataset.networks[self.side]

    @property
    def opposite_network(self) -> Network:
        return self.dataset.networks[self.opposite_side]

    @property
    def true_links(self) -> pl.DataFrame:
        """The confirmed one-to-one pairs."""
        return filter_one_to_one(self.dataset.truth.filter(status=CONFIRMED))

    @property
    def links(self) -> pl.DataFrame:
        """The one-to-one pairs of `predicted_links` if it is set, and otherwise `true_links`."""
        return self.true_links if self.predicted_links is None else filter_one_to_one(self.predicted_links)


@dataclass(frozen=True)
class Analysis[P: AnalysisParameters]:
    """The description and the entry points of one analysis."""

    title: str
    summary: str
    parameters: type[P]
    # Must import numba, scipy and scikit-learn lazily, because web processes load every analysis.
    run: Callable[[AnalysisContext, P], Findings]
    # Returns what the dataset lacks, such as "edges on both networks", or None.
    get_unmet_requirement: Callable[[SignalCounts, P], str | None]
    uses_links: bool = True
    uses_cache: bool = False

    def check_requirements(self, counts: SignalCounts, parameters: P, has_solution: bool = False) -> None:
        """Raise `InputError` if `counts` lacks a required signal, or if a solution would go unused."""
        if requirement := self.get_unmet_requirement(counts, parameters):
            raise InputError(f"{self.title} needs {requirement}.")
        if has_solution and not self.uses_links:
            raise InputError(f"{self.title} analyses a single network and does not accept a solution.")
