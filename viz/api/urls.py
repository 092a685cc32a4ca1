"""API URLs of the viz app."""

from accounts.rest.routers import Router
from viz.api.views.aliases import AliasViewSet
from viz.api.views.analyses import (
    AnalysisTableViewSet,
    AnalysisTypeViewSet,
    AnalysisViewSet,
    DatasetAnalysisViewSet,
)
from viz.api.views.error_analysis import DisagreementViewSet, ErrorAnalysisViewSet
from viz.api.views.inspector import InspectorViewSet

router = Router()
router.register("analyses", AnalysisViewSet, basename="analysis")
router.register("analyses/<uuid:id>/tables", AnalysisTableViewSet, basename="analysis-table")
router.register("analysis-kinds", AnalysisTypeViewSet, basename="analysis-kind")
router.register("datasets", ErrorAnalysisViewSet, basename="error-analysis")
router.register("datasets", InspectorViewSet, basename="inspector")
router.register("datasets/<uuid:id>/aliases", AliasViewSet, basename="alias")
router.register("datasets/<uuid:id>/analyses", DatasetAnalysisViewSet, basename="dataset-analysis")
router.register("datasets/<uuid:id>/disagreements", DisagreementViewSet, basename="disagreement")

urlpatterns = router.urls
