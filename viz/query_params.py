"""Query parameters that the alias and analysis pages share with the API."""

from rest_framework import serializers

from accounts.rest.fields import FiniteFloatField
from accounts.rest.serializers import Serializer
from datasets.fields import IdentityIdField
from linkage.aliases import DEFAULT_THRESHOLD
from linkage.signals.names.ndist import DEFAULT_MEASURE, MEASURES


class RowsQuerySerializer(Serializer):
    identity = IdentityIdField(required=False, help_text="List only the rows with this `id`.")
    name = serializers.CharField(
        required=False,
        max_length=200,
        help_text="List only the rows in which an identity has this username, display name or id.",
    )
    where = serializers.CharField(
        required=False, max_length=200, help_text="A filter on one column, such as `community=3`."
    )


class AliasQuerySerializer(Serializer):
    name = serializers.CharField(max_length=100)
    threshold = FiniteFloatField(min_value=0, max_value=1, default=DEFAULT_THRESHOLD)
    measure = serializers.ChoiceField(
        [(name, measure.title) for name, measure in MEASURES.items()], default=DEFAULT_MEASURE
    )
