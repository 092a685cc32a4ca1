"""The Celery application, configured from the Django settings."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "linky.settings")

app = Celery("linky", include=["datasets.tasks"], set_as_current=True)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
