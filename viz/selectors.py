"""Read-only queries about analyses and analysis types."""

from typing import Any
from uuid import UUID

from accounts.permissions import Action
from datasets.exceptions import DatasetNotReadyError
from datasets.models import Dataset
from linkage.analyses import ANALYSES
from linkage.analyses.base import SignalCounts
from linkage.dataset import SIDES
from viz.models import Analysis


def get_analysis(researcher: Any, action: Action, id: UUID) -> Analysis:
    """Return the analysis `id`, ready or not, if `researcher` is permitted `action` on it."""
    analyses = Analysis.objects.filter(dataset__state=Dataset.State.READY).select_related("dataset")
    return analyses.get_or_404(researcher, action, pk=id)


def get_ready_analysis(researcher: Any, id: UUID) -> Analysis:
    """Return the analysis `id` for reading, and raise an error if its job has not finished."""
    analysis = get_analysis(researcher, Action.READ, id)
    if not analysis.is_ready:
        raise DatasetNotReadyError(f"Analysis {id} is not ready. Wait until its job is done.")
    return analysis


def describe_analysis_types() -> list[dict[str, Any]]:
    """Return the description and the parameters of each analysis type, for forms and for the API."""
    return [
        {
            "name": name,
            "title": analysis_type.title,
            "summary": analysis_type.summary,
            "uses_links": analysis_type.uses_links,
            "parameters": analysis_type.parameters.describe_fields(),
        }
        for name, analysis_type in ANALYSES.items()
    ]


def get_network_names(dataset: Dataset) -> dict[str, str]:
    """Return the name of each network of `dataset`, by side."""
    return {side: dataset.networks[side]["name"] for side in SIDES}


def get_signal_counts(dataset: Dataset) -> SignalCounts:
    """Return, for each side of `dataset`, the number of identities that have each signal."""
    return {side: dict(dataset.networks[side]["signals"]) for side in SIDES}


def get_unmet_requirement(type_name: str, dataset: Dataset) -> str:
    """Return why the analysis type cannot run on `dataset` with its default parameters, or "" if it can."""
    analysis_type = ANALYSES[type_name]
    requirement = analysis_type.get_unmet_requirement(get_signal_counts(dataset), analysis_type.parameters())
    return f"It needs {requirement}." if requirement else ""
