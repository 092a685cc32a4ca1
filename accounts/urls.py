"""Page URLs of the accounts app."""

from django.urls import include, path

from accounts import views

urlpatterns = [
    path("workspaces/", views.list_workspaces, name="workspaces"),
    path("workspaces/<uuid:id>/", views.show_workspace, name="workspace"),
    path("workspaces/<uuid:id>/audit/", views.show_audit_log, name="audit"),
    path("tokens/", views.list_tokens, name="tokens"),
    path("join/<slug:secret>/", views.show_invitation, name="join"),
    path("accounts/password/reset/", views.reset_password, name="account_reset_password"),
    path("accounts/", include("allauth.account.urls")),
]
