"""Serializer fields that refer to identities, for both pages and the API."""

from typing import Any

from rest_framework import serializers

from linkage import limits
from linkage.dataset import SIDES


class IdentityIdField(serializers.CharField):
    """Accept an identity's id as a string or an integer. A float is invalid, as it may have lost digits."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=limits.NAME_CHARACTERS, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        if isinstance(data, float):
            self.fail("invalid")
        return super().to_internal_value(data)


class SideField(serializers.ChoiceField):
    """Accept `source` or `target`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(SIDES, **kwargs)
