"""The app configuration of the project package."""

import os

from django.apps import AppConfig
from django.conf import settings

from linky.server.home import create_home_directories, get_or_create_secret_key


class LinkyConfig(AppConfig):
    name = "linky"

    def ready(self) -> None:
        """Create LINKY_HOME and the secret key, so that importing the settings writes nothing to disk.

        This app is first in INSTALLED_APPS, so both exist before any other app's `ready` runs.
        """
        create_home_directories(settings.LINKY_HOME)
        if not os.environ.get("LINKY_SECRET_KEY"):
            settings.SECRET_KEY = get_or_create_secret_key(settings.LINKY_HOME)
        import linky.celery  # noqa: F401
