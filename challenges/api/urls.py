"""API URLs of the challenges app."""

from accounts.rest.routers import Router
from challenges.api import views

router = Router()
router.register("challenges", views.ChallengeViewSet, basename="challenge")
router.register("datasets/<uuid:id>/challenges", views.DatasetChallengeViewSet, basename="dataset-challenge")
router.register("participants", views.ParticipantViewSet, basename="participant")

urlpatterns = router.urls
