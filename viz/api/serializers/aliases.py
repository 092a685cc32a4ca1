"""The serializer for results of the alias finder."""

from rest_framework import serializers

from accounts.rest.serializers import Serializer
from datasets.api.serializers.identities import IdentitySerializer


class AliasSerializer(Serializer):
    identity = IdentitySerializer()
    field = serializers.CharField(help_text="`username` or `name`, whichever is more similar.")
    similarity = serializers.FloatField()
