"""API URLs of the datasets app."""

from accounts.rest.routers import Router
from datasets.api.views.datasets import DatasetViewSet
from datasets.api.views.identities import IdentityViewSet, ImageViewSet
from datasets.api.views.imports import ImportViewSet
from datasets.api.views.jobs import JobViewSet
from datasets.api.views.splits import SplitViewSet
from datasets.api.views.truth import TruthVersionViewSet, TruthViewSet

router = Router()
router.register("datasets", DatasetViewSet, basename="dataset")
router.register("datasets", ImportViewSet, basename="import")
router.register("datasets/<uuid:id>/identities", IdentityViewSet, basename="identity")
router.register("datasets/<uuid:id>/pictures", ImageViewSet, basename="picture")
router.register("datasets/<uuid:id>/splits", SplitViewSet, basename="split")
router.register("datasets/<uuid:id>/truth", TruthViewSet, basename="truth")
router.register("datasets/<uuid:id>/truth/versions", TruthVersionViewSet, basename="truth-version")
router.register("jobs", JobViewSet, basename="job")

urlpatterns = router.urls
