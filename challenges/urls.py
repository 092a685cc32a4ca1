"""Page URLs of the challenges app."""

from django.urls import path

from challenges import views

urlpatterns = [
    path("challenges/", views.list_challenges, name="challenges"),
    path("challenges/<uuid:id>/", views.show_challenge, name="challenge"),
    path("datasets/<uuid:id>/challenges/", views.list_dataset_challenges, name="dataset-challenges"),
]
