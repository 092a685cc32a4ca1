"""Page URLs of the solutions app."""

from django.urls import path

from solutions import views

urlpatterns = [
    path("datasets/<uuid:id>/solutions/", views.show_leaderboard, name="leaderboard"),
    path("datasets/<uuid:id>/series/", views.show_series, name="series"),
    path("workspaces/<uuid:id>/results/", views.show_workspace_results, name="results"),
    path("solutions/<uuid:id>/", views.show_solution, name="solution"),
]
