"""Template tags that label splits, and that report the confirmed pairs which a split does not cover."""

from itertools import count
from typing import Any

from django import template

from datasets.models import Dataset
from datasets.storage.splits import read_split_roles
from datasets.truth.history import get_confirmed_pairs
from linkage.dataset import NO_SPLIT

register = template.Library()

MIN_OFFERED_FRACTION = 0.01
MAX_OFFERED_FRACTION = 0.9


@register.filter
def get_split_label(name: str) -> str:
    """Return the display name of the split `name`."""
    return "No training" if name == NO_SPLIT else name


@register.inclusion_tag("solutions/includes/unlisted_pairs.html", takes_context=True)
def show_unlisted_pairs(context: template.Context, dataset: Dataset, split_name: str = "") -> dict[str, Any]:
    """Count the confirmed pairs whose source is in no list of a split, and offer a split that covers them.

    `split_name` defaults to the first split of `dataset`.
    """
    splits = {split.name: split for split in dataset.splits.all()}
    split = splits.get(split_name or ("default" if "default" in splits else next(iter(splits), "")))
    if not split or split.listed_test_pairs is None:
        return {}
    unlisted_pairs = get_confirmed_pairs(dataset).join(
        read_split_roles(dataset, split), on="source", how="anti"
    )
    fraction = min(max(round(split.share, 2), MIN_OFFERED_FRACTION), MAX_OFFERED_FRACTION)
    seed = next(seed for seed in count() if _format_split_name(fraction, seed) not in splits)
    return {
        "dataset": dataset,
        "split": split,
        "pair_count": unlisted_pairs.height,
        "may_change": context["may_change"],
        "new_split": {"name": _format_split_name(fraction, seed), "fraction": fraction, "seed": seed},
    }


def _format_split_name(fraction: float, seed: int) -> str:
    return f"train{fraction * 100:g}-seed{seed}"
