"""The WSGI application."""

import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

from linkage.utils.memory import tune_gc
from linky.server.chunked import accept_chunked_bodies

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "linky.settings")
application = accept_chunked_bodies(get_wsgi_application())

# Preload slow modules, so that the first request does not pay for their import.
for module in ("linky.urls", "networkx"):
    import_module(module)
tune_gc()
