"""The root URL configuration: pages, the REST API under /api/v1/, the admin and the error handlers."""

from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularJSONAPIView

from linky import views

api_patterns: list[URLPattern | URLResolver] = [
    path("", include("accounts.api.urls")),
    path("", include("datasets.api.urls")),
    path("", include("solutions.api.urls")),
    path("", include("viz.api.urls")),
    path("", include("challenges.api.urls")),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs/", views.render_api_docs, name="docs"),
]

urlpatterns = [
    path("", include("accounts.urls")),
    path("", include("datasets.urls")),
    path("", include("solutions.urls")),
    path("", include("viz.urls")),
    path("", include("challenges.urls")),
    path("api/v1/", include((api_patterns, "api"))),
    path("admin/", admin.site.urls),
    path("healthz", views.check_health, name="health"),
    path("favicon.ico", views.redirect_to_icon, name="icon"),
]

handler400 = views.handle_bad_request
handler403 = views.handle_permission_denied
handler404 = views.handle_not_found
handler500 = views.handle_server_error
