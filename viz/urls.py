"""Page URLs of the viz app."""

from django.urls import path

from viz import views

urlpatterns = [
    path("datasets/<uuid:id>/inspect/", views.show_inspector, name="inspector"),
    path("datasets/<uuid:id>/why/", views.show_error_analysis, name="why"),
    path("datasets/<uuid:id>/aliases/", views.show_aliases, name="aliases"),
    path("datasets/<uuid:id>/analyses/", views.list_analyses, name="analyses"),
    path("analyses/<uuid:id>/", views.show_analysis, name="analysis"),
    path("analyses/<uuid:id>/tables/<slug:table>/", views.show_analysis_table, name="analysis-table"),
]
