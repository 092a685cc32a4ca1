"""Run the "communities" analysis."""

from threadpoolctl import threadpool_limits

from linkage.analyses.base import AnalysisContext
from linkage.analyses.communities.detection import DetectionResult, detect_communities, fit_communities
from linkage.analyses.communities.gold import sample_held_out_posts
from linkage.analyses.communities.grostot import fit_grostot
from linkage.analyses.communities.louvain import cluster_by_cosine
from linkage.analyses.communities.parameters import CommunityParameters
from linkage.analyses.communities.tables import (
    CHARTS,
    build_carry_over_table,
    build_community_tables,
    build_comparison_tables,
    build_partition_table,
)
from linkage.analyses.results import Findings
from linkage.utils.arrays import Array
from linkage.utils.progress import scale_progress


@threadpool_limits.wrap(limits=1)
def run_pipeline(context: AnalysisContext, parameters: CommunityParameters) -> Findings:
    """Detect the communities of `context.network`, and compare them with three baselines."""
    detection = detect_communities(context.network, parameters, scale_progress(context.progress, 0, 0.3))
    context.progress(0.3, "Running the baselines")
    partitions = _build_partitions(detection, parameters)
    evaluated_detection = detection
    evaluated_partitions = partitions
    if parameters.hold_out and detection.gold:
        # Only the evaluation uses this second fit. The reported communities use all posts.
        is_held_out = sample_held_out_posts(detection.corpus, detection.gold, parameters.seed)
        progress = scale_progress(context.progress, 0.35, 0.6)
        evaluated_detection = fit_communities(
            detection.corpus, detection.gold, is_held_out, parameters, progress
        )
        evaluated_partitions = _build_partitions(evaluated_detection, parameters)

    context.progress(0.65, "Evaluating the communities")
    tables = {
        **build_community_tables(detection, context.side),
        **build_comparison_tables(evaluated_detection, evaluated_partitions, parameters.seed),
        "partitions": build_partition_table(detection.corpus.keys, partitions, context.side),
    }
    if parameters.carry_over:
        progress = scale_progress(context.progress, 0.7, 1)
        if table := build_carry_over_table(context, detection, parameters, progress):
            tables["carry-over"] = table
    metrics = {
        "communities": detection.labels.max() + 1,
        "people": len(detection.labels),
        "unassigned": (detection.labels < 0).sum(),
        "intervals": detection.corpus.interval_count,
        "days an interval": detection.corpus.interval_days,
        "regions": len(detection.search.regions),
        "truncated": detection.search.is_truncated,
    }
    charts = [chart for chart in CHARTS if chart.table in tables]
    return Findings(metrics, tables, charts, _build_notes(detection))


def _build_partitions(detection: DetectionResult, parameters: CommunityParameters) -> dict[str, Array]:
    """Return the community labels of `detection`, and of each baseline on the same topics."""
    interests = detection.interests
    return {
        "regions": detection.labels,
        "time series": cluster_by_cosine(interests.to_time_series(), parameters.resolution, parameters.seed),
        "GrosToT": fit_grostot(
            detection.corpus, detection.topic_model, detection.is_held_out, parameters.groups, parameters.seed
        ),
        "time-blind": cluster_by_cosine(interests.sum_over_time(), parameters.resolution, parameters.seed),
    }


def _build_notes(detection: DetectionResult) -> list[str]:
    notes = []
    if detection.search.is_truncated:
        notes.append(
            "The search for regions was cut short. Single cells still all fed the embedding. "
            "Raise search_steps, or narrow the window, to finish it."
        )
    if dropped_count := detection.corpus.dropped_post_count:
        notes.append(
            f"Posts left out: {dropped_count:,}. They have no date or no word in common, "
            "or lie beyond most_intervals or most_people."
        )
    if detection.gold is None:
        notes.append("Too few posts share a link or a tag to serve as gold, so the three tasks were not run.")
    return notes
