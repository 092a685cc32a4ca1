"""Serializers for identities, their search and their erasure."""

from base64 import b32encode
from hashlib import blake2s
from typing import Any

from rest_framework import serializers

from accounts.rest.serializers import Serializer
from datasets import search
from datasets.fields import IdentityIdField, SideField
from datasets.models import Identity
from datasets.services.erasure import MAX_ERASED_IDENTITIES


def compute_pseudonym(identity: Identity) -> str:
    """Return a stable label such as "S-K3F9QZ". It is a keyed hash, which reveals neither id nor row."""
    digest = blake2s(f"{identity.side} {identity.key}".encode(), key=identity.dataset_id.bytes).digest()
    return f"{identity.side[0].upper()}-{b32encode(digest)[:6].decode()}"


class IdentitySerializer(serializers.ModelSerializer[Identity]):
    groups = serializers.ListField(child=serializers.CharField())
    attributes = serializers.DictField(child=serializers.CharField())
    picture = serializers.CharField(source="picture_url", allow_null=True)
    pseudonym = serializers.CharField(read_only=True, help_text="The label in figures for publication.")

    class Meta:
        model = Identity
        fields = [
            "id",
            "side",
            "username",
            "name",
            "bio",
            "location",
            "groups",
            "attributes",
            "picture",
            "pseudonym",
        ]

    def to_representation(self, identity: Identity) -> dict[str, Any]:
        # The declared fields serve the schema only: running them would take a fifth of a pair view's time.
        data = {name: getattr(identity, name) for name in self.Meta.fields if name != "pseudonym"}
        data["picture"] = identity.picture_url
        data["pseudonym"] = compute_pseudonym(identity)
        return data


class SearchQuerySerializer(Serializer):
    q = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=200,
        help_text=f"A name, part of a name, or an id. The best {search.MAX_RESULTS} matches are returned.",
    )
    side = SideField(required=False)


class IdentityReferenceSerializer(Serializer):
    side = SideField()
    id = IdentityIdField()


class ErasureSerializer(Serializer):
    identities = serializers.ListField(
        child=IdentityReferenceSerializer(), min_length=1, max_length=MAX_ERASED_IDENTITIES
    )
