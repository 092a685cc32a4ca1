"""Recognise erased identities. Only keyed hashes of their ids, handles and names are stored."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from unicodedata import normalize

import polars as pl
from django.utils.crypto import salted_hmac

from datasets.models import Dataset, Identity
from linkage.dataset import SIDES
from linkage.exceptions import find_quoted_values, is_truncated

ERASED_PLACEHOLDER = "(an erased id)"
# A shorter value is too likely to be an ordinary word or a count, unless it is a whole file name.
_MIN_WORD_LENGTH = 4
_MIN_NUMBER_LENGTH = 6
# A token is a run of letters and digits, or any other character. A UUID has nine.
_TOKEN_PATTERN = re.compile(r"[^\W_]+|.", re.DOTALL)
_MAX_TOKENS_PER_NAME = 16
_EXTENSION_PATTERN = re.compile(r"\.[a-zA-Z]|/")
# The values under these keys of a parse report are Linky's own terms.
_VOCABULARY_KEYS = ("role", "layout", "column_order")


class Tombstones:
    """The erased identities of `dataset`, and the `pending` ones, whose erasure is not yet committed."""

    def __init__(self, dataset: Dataset, pending: Iterable[Identity] = ()) -> None:
        self._hmac = salted_hmac(str(dataset.pk), "", algorithm="sha256")
        self.pending_digests = {
            self._compute_digest(value) for identity in pending for value in _list_hashed_values(identity)
        }
        self._digests = {*dataset.tombstones.values_list("digest", flat=True), *self.pending_digests}
        self._is_erased_name = cache(self._has_name)

    def __bool__(self) -> bool:
        return bool(self._digests)

    def has_id(self, side: str, id: str) -> bool:
        """Return whether the identity with `id` was erased from `side`."""
        return self._has_value(f"{side} {id}")

    def has_handle(self, side: str, handle: str) -> bool:
        """Return whether `handle` was the username or the id of an identity that was erased from `side`."""
        if self._has_value(f"handle {side} {fold_handle(handle)}"):
            return True
        # Release 0.1.0 stored only the hash of the id.
        return not _is_small_number(handle) and self.has_id(side, handle)

    def redact_message(self, message: str) -> str:
        """Return `message` without erased ids, usernames and names, as in quoted cells and file names."""
        if not self:
            return message
        for quotation, value in find_quoted_values(message).items():
            if self._is_erased_name(value):
                message = message.replace(quotation, ERASED_PLACEHOLDER)
            elif is_truncated(value):
                # A truncated id cannot be compared with the hashes.
                message = message.replace(quotation, "(a long value)")
        return ERASED_PLACEHOLDER.join(map(self._redact_tokens, message.split(ERASED_PLACEHOLDER)))

    def redact_json(self, data: Any) -> Any:
        """Return the JSON `data` with `redact_message` applied to each string value."""
        if isinstance(data, dict):
            return {
                key: value if key in _VOCABULARY_KEYS else self.redact_json(value)
                for key, value in data.items()
            }
        if isinstance(data, list | tuple):
            return [self.redact_json(item) for item in data]
        return self.redact_message(data) if isinstance(data, str) else data

    def _redact_tokens(self, text: str) -> str:
        """Replace each longest sequence of tokens in `text` that is an erased name."""
        offsets = [0, *(match.end() for match in _TOKEN_PATTERN.finditer(text))]
        parts = []
        copied_offset = 0
        for index, start in enumerate(offsets):
            if start < copied_offset:
                continue
            end_offsets = reversed(offsets[index + 1 : index + 1 + _MAX_TOKENS_PER_NAME])
            if end := next((end for end in end_offsets if self._is_erased_span(text, start, end)), None):
                parts += [text[copied_offset:start], ERASED_PLACEHOLDER]
                copied_offset = end
        return "".join([*parts, text[copied_offset:]])

    def _is_erased_span(self, text: str, start: int, end: int) -> bool:
        value = text[start:end]
        if value != value.strip():
            return False
        if len(value) < _MIN_WORD_LENGTH or _is_small_number(value):
            starts_component = text[start - 1 : start] in ("", "/", " ", "'", '"')
            if not (starts_component and _EXTENSION_PATTERN.match(text, end)):
                return False
        return self._is_erased_name(value)

    def _has_name(self, value: str) -> bool:
        return self._has_value(f"name {_fold_name(value)}") or any(
            self.has_id(side, value) or self.has_handle(side, value) for side in SIDES
        )

    def _has_value(self, value: str) -> bool:
        return self._compute_digest(value) in self._digests

    def _compute_digest(self, value: str) -> str:
        hmac = self._hmac.copy()
        hmac.update(value.encode(errors="replace"))
        return hmac.hexdigest()


def find_erased_ids(dataset: Dataset, side: str, ids: pl.Series) -> list[str]:
    """Return the values of `ids` that were erased from `side` of `dataset`."""
    tombstones = Tombstones(dataset)
    return [id for id in ids if tombstones.has_id(side, id)] if tombstones else []


def fold_handle(handle: str) -> str:
    """Return `handle` case-folded and without a leading @."""
    return normalize("NFKC", handle).casefold().removeprefix("@")


def _list_hashed_values(identity: Identity) -> list[str]:
    values = [f"{identity.side} {identity.id}"]
    handles = [identity.username, "" if _is_small_number(identity.id) else identity.id]
    values += [f"handle {identity.side} {fold_handle(handle)}" for handle in handles if handle]
    if name := _fold_name(identity.name):
        values.append(f"name {name}")
    return values


def _fold_name(name: str) -> str:
    """Fold `name` so that it equals its spellings in file names, such as "ann_lee" for "Ann Lee"."""
    return re.sub(r"[\W_]+", " ", fold_handle(name)) if name[:1].isalnum() and name[-1:].isalnum() else name


def _is_small_number(value: str) -> bool:
    return value.isdecimal() and len(value) < _MIN_NUMBER_LENGTH
