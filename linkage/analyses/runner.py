"""Run an analysis on a dataset."""

from dataclasses import asdict, replace
from typing import Any

import polars as pl

from linkage.analyses.base import AnalysisCache, AnalysisContext
from linkage.analyses.registry import get_analysis
from linkage.analyses.results import Findings
from linkage.dataset import Dataset
from linkage.summary import signal_counts
from linkage.utils.progress import ProgressCallback, ignore_progress


def analyse(
    dataset: Dataset,
    name: str,
    links: pl.DataFrame | None = None,
    progress: ProgressCallback = ignore_progress,
    cache: AnalysisCache | None = None,
    **parameters: Any,
) -> Findings:
    """Run the analysis `name` on `dataset`.

    Parameters
    ----------
    dataset : Dataset
        The two networks and their ground truth.
    name : str
        A key of `ANALYSES`: "friends", "communities" or "images".
    links : polars.DataFrame, optional
        Pairs of keys, in the columns `source` and `target`, to use instead of the confirmed pairs.
        `linkage.analyses.links.get_solution_links` derives them from a solution.
    progress : callable, optional
        Called with the completed fraction and the name of the current step.
    cache : AnalysisCache, optional
        The directories that cache image embeddings between runs.
    **parameters
        Values for the fields of `ANALYSES[name].parameters`, such as `side` and `seed`.

    Returns
    -------
    Findings
        The metrics, tables, charts and notes. Tables refer to identities by key.

    Raises
    ------
    InputError
        If `name` is unknown, a parameter is invalid, `dataset` lacks a required signal, or `links` is
        passed to an analysis of a single network.

    Examples
    --------
    >>> findings = analyse(dataset, "friends", alpha=0.3)
    >>> recommendations = findings.with_ids("recommendations", dataset)
    """
    analysis = get_analysis(name)
    validated = analysis.parameters.from_mapping(parameters)
    counts = {side: signal_counts(network) for side, network in dataset.networks.items()}
    analysis.check_requirements(counts, validated, has_solution=links is not None)
    context = AnalysisContext(dataset, validated.side, links, progress, cache or AnalysisCache())
    return replace(analysis.run(context, validated), analysis=name, parameters=asdict(validated))
