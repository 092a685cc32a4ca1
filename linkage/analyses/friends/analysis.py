"""The definition of the "friends" analysis."""

from linkage.analyses.base import Analysis, AnalysisContext, SignalCounts
from linkage.analyses.friends.parameters import FriendParameters
from linkage.analyses.results import Findings


def _run_analysis(context: AnalysisContext, parameters: FriendParameters) -> Findings:
    from linkage.analyses.friends.pipeline import run_pipeline

    return run_pipeline(context, parameters)


def _get_unmet_requirement(counts: SignalCounts, parameters: FriendParameters) -> str | None:
    return None if all(side_counts["edges"] for side_counts in counts.values()) else "edges on both networks"


ANALYSIS = Analysis(
    title="Friend transfer",
    summary=(
        "How linked people's ties carry over, and whom to recommend on one network from the other's data."
    ),
    parameters=FriendParameters,
    run=_run_analysis,
    get_unmet_requirement=_get_unmet_requirement,
)
