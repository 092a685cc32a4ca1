"""Override django-elasticsearch-dsl's `search_index`, which assumes one index for all rows of a model."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from datasets import search
from datasets.search.backends import get_backend
from linkage import InputError


class Command(BaseCommand):
    help = "Have the running installation build the search index of each dataset."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_mutually_exclusive_group(required=True)
        actions.add_argument("--populate", action="store_true", help="build the missing indexes")
        actions.add_argument("--rebuild", action="store_true", help="drop all indexes, and build them again")

    def handle(self, *args: Any, **options: Any) -> str:
        if not get_backend().has_index:
            raise CommandError("There is no index to build, since ELASTICSEARCH_URL is not set.")
        if options["rebuild"]:
            try:
                search.drop_all_indexes()
            except InputError as error:
                raise CommandError(error) from None
        search.sync_indexes()
        return "Linky's workers build the missing indexes. The database serves searches until then."
