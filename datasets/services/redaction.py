"""Remove the @handles and profile URLs of erased identities from the text that others wrote."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import polars as pl
from django.db.models import Q, QuerySet

import linkage
from datasets.models import Dataset, Identity
from datasets.storage.identities import get_identities_by_key, read_identity_columns
from datasets.tombstones import Tombstones, fold_handle
from linkage.dataset import SIDES
from linkage.signals import mentions
from linkage.signals.mentions import MentionFormat

_HOST = r"(?:[a-z0-9-]+\.)+[a-z]{2,}"
# The rest of a URL, such as /status/123, also identifies the account.
_URL_TAIL = r"(?:[/?#][a-z0-9_/?#=&%.~+-]*(?<![.?]))?"
_ANY_HOST_FORMAT = MentionFormat(
    re.compile(
        rf"(?<![a-z0-9.-])(?:https?://)?{_HOST}/(?:(?:users?|people|photos|profile|in|u)/)?[@~]?"
        rf"(?P<account>\w(?:[\w.-]{{0,99}}\w)?){_URL_TAIL}",
        re.IGNORECASE,
    ),
    r"\.[a-z]{2,}/",
    "username",
    "address",
)
# @user@host, for a username that is stored with or without its host.
_FEDERATED_FORMATS = tuple(
    MentionFormat(re.compile(rf"(?<![\w/@])@{account}", re.IGNORECASE), r"@[\w.-]+@", "username", "handle")
    for account in (rf"(?P<account>[\w.-]+@{_HOST})", rf"(?P<account>[\w.-]+)@{_HOST}")
)


class MentionRemover:
    """Removes the mentions of `tombstones` from text of `dataset`."""

    def __init__(self, dataset: Dataset, tombstones: Tombstones) -> None:
        self._dataset = dataset
        self._tombstones = tombstones

    def redact_column(self, column: pl.Series, side: str | None = None) -> pl.Series:
        """Return the text or list `column` without the mentions. `side` is the network of its authors."""
        if not self._tombstones:
            return column
        rules: list[tuple[MentionFormat, Callable[[str], bool]]] = [(_ANY_HOST_FORMAT, self._is_erased)]
        for mentioned_side in SIDES:
            metadata = self._dataset.networks[mentioned_side]
            for url_format in mentions.build_url_formats(metadata["name"], metadata["profile_urls"]):
                is_id = url_format.account_column == "id"
                is_erased = self._tombstones.has_id if is_id else self._tombstones.has_handle
                rules.append((url_format, partial(is_erased, mentioned_side)))
        for handle_format in (*_FEDERATED_FORMATS, *mentions.HANDLE_FORMATS):
            rules.append((handle_format, partial(self._is_erased_handle, side)))
        return mentions.remove_mentions(column, rules)

    def redact_profiles(self, network: linkage.Network, side: str) -> linkage.Network:
        """Return `network`, which is on `side`, without the mentions in its profiles."""
        names = ("name", "bio", "location", "groups", *network.attributes)
        columns = (self.redact_column(network.identities[name], side) for name in names)
        return replace(network, identities=network.identities.with_columns(columns))

    def redact_posts(self, network: linkage.Network, side: str) -> linkage.Network:
        """Return `network`, which is on `side`, without the mentions in its posts."""
        columns = (self.redact_column(network.posts[name], side) for name in ("text", "tags"))
        return replace(network, posts=network.posts.with_columns(columns))

    def redact_rows(self, rows: QuerySet[Any], field: str) -> None:
        """Remove the mentions from the text `field` of `rows` in the database."""
        candidates = rows.filter(Q(**{f"{field}__regex": "[@\uff20/.]"})).order_by()
        texts = pl.Series(list(candidates.values_list(field, flat=True).distinct()), dtype=pl.String)
        for text, redacted in zip(texts, self.redact_column(texts), strict=True):
            if redacted != text:
                rows.filter(**{field: text}).update(**{field: redacted or ""})

    def _is_erased(self, handle: str) -> bool:
        return any(self._tombstones.has_handle(side, handle) for side in SIDES)

    def _is_erased_handle(self, side: str | None, handle: str) -> bool:
        if side is None or self._tombstones.has_handle(side, handle):
            return self._is_erased(handle)
        # If the author's own network has an account with this handle, the mention refers to that account.
        return self._is_erased(handle) and fold_handle(handle) not in self._stored_handles[side]

    @cached_property
    def _stored_handles(self) -> dict[str, set[str]]:
        handles = {}
        for side in SIDES:
            names = read_identity_columns(self._dataset, side, ["username"])
            column = names["username" if "username" in names.columns else "id"]
            handles[side] = set(map(fold_handle, column.drop_nulls()))
        return handles


def build_changed_identities(
    dataset: Dataset, side: str, original: linkage.Network, redacted: linkage.Network, keys: pl.Series
) -> list[Identity]:
    """Return the unsaved rows of the identities whose profile differs between `original` and `redacted`."""
    differences = (column.ne_missing(original.identities[column.name]) for column in redacted.identities)
    is_changed = pl.select(pl.any_horizontal(differences)).to_series()
    changed_keys = keys.filter(is_changed)
    identities = get_identities_by_key(dataset, side, changed_keys)
    profiles = redacted.identities.filter(is_changed).iter_rows(named=True)
    for key, profile in zip(changed_keys, profiles, strict=True):
        identity = identities[key]
        identity.name = profile["name"] or ""
        identity.bio = profile["bio"] or ""
        identity.location = profile["location"] or ""
        if identity.extra is not None:
            attributes = {name: profile[name] for name in redacted.attributes}
            identity.extra = {"groups": profile["groups"], "attributes": attributes}
    return list(identities.values())


def save_changed_identities(identities: Iterable[Identity]) -> None:
    """Save the result of `build_changed_identities`."""
    Identity.objects.bulk_update(identities, ["name", "bio", "location", "extra"], batch_size=100)
