"""API URLs of the accounts app."""

from accounts.api import views
from accounts.rest.routers import Router

router = Router()
router.register("workspaces", views.WorkspaceViewSet, basename="workspace")
router.register("members", views.MemberViewSet, basename="member")
router.register("invitations", views.InvitationViewSet, basename="invitation")
router.register("tokens", views.TokenViewSet, basename="token")

urlpatterns = router.urls
