"""The definition of the "images" analysis."""

from linkage.analyses.base import Analysis, AnalysisContext, SignalCounts
from linkage.analyses.images.parameters import UPLOADED_VECTORS, ImageParameters
from linkage.analyses.results import Findings


def _run_analysis(context: AnalysisContext, parameters: ImageParameters) -> Findings:
    from linkage.analyses.images.pipeline import run_pipeline

    return run_pipeline(context, parameters)


def _get_unmet_requirement(counts: SignalCounts, parameters: ImageParameters) -> str | None:
    side_counts = counts[parameters.side]
    location = f"on the {parameters.side} network"
    if parameters.encoder != UPLOADED_VECTORS:
        return None if side_counts["post images"] else f"posts with pictures {location}"
    hint = ", or a ResNet as its encoder" if side_counts["post images"] else ""
    return None if side_counts["image vectors"] else f"image vectors {location}{hint}"


ANALYSIS = Analysis(
    title="Shared images",
    summary="Who is connected to whom, judged by nothing but the pictures that they share.",
    parameters=ImageParameters,
    run=_run_analysis,
    get_unmet_requirement=_get_unmet_requirement,
    uses_links=False,
    uses_cache=True,
)
