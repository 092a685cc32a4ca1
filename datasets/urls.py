"""Page URLs of the datasets app."""

from django.urls import path

from datasets import views

urlpatterns = [
    path("", views.list_datasets, name="datasets"),
    path("datasets/<uuid:id>/", views.show_dataset, name="dataset"),
    path("datasets/<uuid:id>/preview/", views.show_preview, name="preview"),
]
