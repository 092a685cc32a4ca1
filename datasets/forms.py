"""The forms and widgets with which curators edit true pairs in the admin."""

from typing import Any

import polars as pl
from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import ActionForm
from django.contrib.admin.widgets import AutocompleteSelect

from datasets.models import Dataset, Pair
from datasets.truth.conflicts import check_pairs_unchanged
from linkage import InputError
from linkage.dataset import PAIRS_SCHEMA


class IdentityAutocomplete(AutocompleteSelect):
    """Autocompletes the identities on one side of a dataset."""

    def __init__(self, dataset: Dataset, side: str) -> None:
        super().__init__(Pair._meta.get_field(side), admin.site, {"data-width": "420px"})
        self.dataset = dataset

    def get_url(self) -> str:
        return f"{super().get_url()}?dataset={self.dataset.pk}"


def build_identity_field(dataset: Dataset, side: str, **kwargs: Any) -> forms.Field:
    """Return a field that accepts only the identities on `side` of `dataset`."""
    widget = IdentityAutocomplete(dataset, side)
    return forms.ModelChoiceField(dataset.get_identities(side), widget=widget, **kwargs)


def build_reason_field() -> forms.Field:
    """Return the optional text field for the reason of a curator's decision."""
    return forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 2, "cols": 60}))


def build_pair_change_form(dataset: Dataset) -> type[forms.ModelForm[Pair]]:
    """Return the form class for an existing pair of `dataset`, with a field for a corrected target."""

    class PairChangeForm(forms.ModelForm[Pair]):
        base_version = forms.IntegerField(
            min_value=1, required=False, initial=dataset.truth_version, widget=forms.HiddenInput
        )
        right_target = build_identity_field(
            dataset,
            "target",
            required=False,
            help_text=(
                "If the source is someone else's: this rejects the pair, and confirms that one instead."
            ),
        )

        def clean(self) -> dict[str, Any] | None:
            """Reject a stale edit. The admin's transaction holds the lock until the pair is saved."""
            if base_version := self.cleaned_data.get("base_version"):
                targets = filter(None, [self.instance.target, self.cleaned_data.get("right_target")])
                keys = [(self.instance.source.key, target.key) for target in targets]
                locked_dataset = dataset.lock_row()
                try:
                    check_pairs_unchanged(
                        locked_dataset, pl.DataFrame(keys, PAIRS_SCHEMA, orient="row"), base_version
                    )
                except InputError as error:
                    # The redisplayed form is based on the decision that the message shows.
                    self.data = {**self.data.dict(), "base_version": locked_dataset.truth_version}  # type: ignore[attr-defined]
                    raise forms.ValidationError(f"{error} Save again to overwrite that decision.") from None
            return super().clean()

    return PairChangeForm


class PairActionForm(ActionForm):
    """The form of the bulk actions, with the time of the newest truth version that the list shows."""

    listed_at = forms.FloatField(
        label="", required=False, min_value=0, max_value=2**33, widget=forms.HiddenInput
    )
