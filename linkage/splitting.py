"""Random splits. Pairs that share an identity stay together, so that training cannot leak a test pair."""

import re
from collections.abc import Sequence
from operator import index
from typing import NamedTuple

import polars as pl

from linkage.dataset import CONFIRMED, NO_SPLIT, SIDES, VALIDATION_SUFFIX, Split
from linkage.exceptions import InputError
from linkage.utils.pair_groups import compute_group_quantiles, label_connected_pairs

MAX_SPLITS = 100


class GeneratedSplit(NamedTuple):
    """A split with its requested training fraction. The actual one may differ by one group of pairs."""

    split: Split
    share: float


def draw_splits(
    truth: pl.DataFrame, shares: Sequence[float] = (), folds: int = 0, repeats: int = 1, seed: int = 0
) -> list[GeneratedSplit]:
    """Generate random splits of the confirmed pairs.

    Parameters
    ----------
    truth : polars.DataFrame
        The ground truth, as in `Dataset.truth`.
    shares : sequence of float
        Training fractions in (0, 1), each of which gives one split per repeat. Within a repeat, the
        training pairs of a larger fraction include those of a smaller one.
    folds : int
        The number of cross-validation folds, as an alternative to `shares`. Each fold is the test set of
        one split per repeat.
    repeats : int
        The number of repeats.
    seed : int
        The seed of the first repeat. Repeat r uses `seed` + r.

    Returns
    -------
    list of GeneratedSplit
        Each split with its requested training fraction.

    Raises
    ------
    InputError
        If a parameter is out of range, or a split would have no training pairs or no test pairs.
    """
    fractions = [float(share) for share in shares]
    folds = index(folds)
    repeats = index(repeats)
    seed = index(seed)
    _validate_parameters(fractions, folds, repeats, seed)
    pairs = truth.filter(status=CONFIRMED).select(SIDES).sort(SIDES)
    groups = label_connected_pairs(pairs)
    splits = {}
    for repeat_seed in range(seed, seed + repeats):
        quantiles = compute_group_quantiles(groups, repeat_seed)
        masks = {
            f"train{fraction * 100:g}-seed{repeat_seed}": (quantiles < fraction, fraction)
            for fraction in fractions
        }
        for fold in range(folds):
            is_training = (quantiles * folds).astype(int) != fold
            masks[f"fold{fold + 1}of{folds}-seed{repeat_seed}"] = (is_training, 1 - 1 / folds)
        for name, (is_training, fraction) in masks.items():
            if is_training.all() or not is_training.any():
                raise InputError(
                    f"There are too few true pairs ({pairs.height}) to generate the split {name}."
                )
            split = Split(name, pairs.filter(is_training), pairs.filter(~is_training))
            splits[name] = GeneratedSplit(split, fraction)
    return list(splits.values())


def _validate_parameters(fractions: list[float], folds: int, repeats: int, seed: int) -> None:
    if bool(fractions) == bool(folds):
        raise InputError(f"Provide either shares or folds, got {'both' if folds else 'neither'}.")
    for fraction in fractions:
        if not 0 < fraction < 1:
            raise InputError(f"shares must be strictly between 0 and 1, such as 0.2, got {fraction:g}.")
    if not fractions and folds < 2:
        raise InputError(f"Cross-validation requires at least 2 folds, got folds={folds}.")
    if repeats < 1:
        raise InputError(f"repeats must be at least 1, got {repeats}.")
    if seed < 0:
        raise InputError(f"seed must be at least 0, got {seed}.")
    if (split_count := (folds or len(fractions)) * repeats) > MAX_SPLITS:
        raise InputError(f"At most {MAX_SPLITS} splits can be generated at once, got {split_count}.")


def describe_split_group(label: str) -> str:
    """Return a `label` from `get_split_group` as the column header of a page."""
    label = re.sub(r"^given ([\d.]+%)", r"The dataset's own split (\1 training)", label)
    return re.sub(r"^[\d.]+%", r"\g<0> training", label).replace("no split", "No training")


def get_split_group(name: str, share: float) -> tuple[float, str]:
    """Return the nominal training fraction and the label of the group of splits whose runs are averaged.

    Generated splits are grouped by `name`, and other splits by their training fraction `share`.
    """
    if name.endswith(VALIDATION_SUFFIX):
        fraction, label = get_split_group(name.removesuffix(VALIDATION_SUFFIX), share)
        return fraction, f"{label}, validation"
    if match := re.fullmatch(r"train(\d+(?:\.\d+)?)-seed\d+", name):
        return float(match[1]) / 100, f"{match[1]}%"
    if match := re.fullmatch(r"fold\d+of([1-9]\d*)-seed\d+", name):
        return 1 - 1 / int(match[1]), f"{match[1]} folds"
    return share, "no split" if name == NO_SPLIT else f"given {share * 100:.3g}%"
