"""API URLs of the solutions app."""

from accounts.rest.routers import Router
from solutions.api.views.comparisons import ComparisonViewSet
from solutions.api.views.decisions import DecisionViewSet
from solutions.api.views.links import LinkViewSet, PrecisionAuditViewSet, ReviewQueueViewSet
from solutions.api.views.series import DatasetRunViewSet, SeriesViewSet, WorkspaceRunViewSet
from solutions.api.views.solutions import DatasetSolutionViewSet, MethodViewSet, SolutionViewSet

router = Router()
router.register("datasets", ComparisonViewSet, basename="comparison")
router.register("datasets", DatasetRunViewSet, basename="run")
router.register("datasets/<uuid:id>/series", SeriesViewSet, basename="series")
router.register("datasets/<uuid:id>/solutions", DatasetSolutionViewSet, basename="dataset-solution")
router.register("methods", MethodViewSet, basename="method")
router.register("solutions", SolutionViewSet, basename="solution")
router.register("solutions", DecisionViewSet, basename="decision")
router.register("solutions", LinkViewSet, basename="link")
router.register("solutions/<uuid:id>/audits", PrecisionAuditViewSet, basename="precision-audit")
router.register("datasets", ReviewQueueViewSet, basename="review")
router.register("workspaces", WorkspaceRunViewSet, basename="workspace-run")

urlpatterns = router.urls
