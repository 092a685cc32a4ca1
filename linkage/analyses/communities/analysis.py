"""The definition of the "communities" analysis."""

from linkage.analyses.base import Analysis, AnalysisContext, SignalCounts
from linkage.analyses.communities.parameters import CommunityParameters
from linkage.analyses.results import Findings


def _run_analysis(context: AnalysisContext, parameters: CommunityParameters) -> Findings:
    from linkage.analyses.communities.pipeline import run_pipeline

    return run_pipeline(context, parameters)


def _get_unmet_requirement(counts: SignalCounts, parameters: CommunityParameters) -> str | None:
    side_counts = counts[parameters.side]
    has_posts = side_counts["post times"] and (side_counts["post texts"] or side_counts["post tags"])
    return None if has_posts else f"dated posts with text or tags on the {parameters.side} network"


ANALYSIS = Analysis(
    title="Temporal communities",
    summary="Groups of people who post about the same topics at the same times.",
    parameters=CommunityParameters,
    run=_run_analysis,
    get_unmet_requirement=_get_unmet_requirement,
)
