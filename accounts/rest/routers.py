"""The router with which each app builds the URLs of its API."""

from typing import Any

from rest_framework.routers import SimpleRouter


class Router(SimpleRouter):
    """Generate `path()` routes, so that a prefix or an action's `url_path` may contain converters.

    The list route is named by the viewset's `list_url_name`, the detail route by the `basename`, and an
    extra action by its `url_name`.
    """

    def __init__(self) -> None:
        super().__init__(use_regex_path=False)

    def get_routes(self, viewset: Any) -> list[Any]:
        names = {"{basename}-list": viewset.list_url_name, "{basename}-detail": "{basename}"}
        return [
            route._replace(name=names.get(route.name, route.name.removeprefix("{basename}-")))
            for route in super().get_routes(viewset)
        ]
