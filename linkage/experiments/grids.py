"""Expansion of parameter grids into the variants of a method, which Series and experiments share."""

import json
from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from typing import Any

from linkage.exceptions import InputError

MAX_GRID_SIZE = 1000


def expand_grid(parameters: Mapping[str, Any], grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return `parameters` with each combination of the values in `grid`, a list for each parameter name.

    Raises InputError if `grid` is malformed or too large, or repeats one of `parameters`.
    """
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{name} must be a non-empty list of values, got {values!r:.60}.")
        if name in parameters:
            raise InputError(f"{name} is set twice: it has a list of values, and another setting.")
    if (size := prod(map(len, grid.values()))) > MAX_GRID_SIZE:
        raise InputError(f"a grid may have at most {MAX_GRID_SIZE:,} combinations, got {size:,}.")
    for name, values in grid.items():
        if any(values.count(value) > 1 for value in values):
            raise InputError(f"{name} must not repeat a value, got {values!r:.60}.")
    return [{**parameters, **dict(zip(grid, values, strict=True))} for values in product(*grid.values())]


def plan_variants(
    parameters: Mapping[str, Any], grid: Mapping[str, Any], seeds: Iterable[int]
) -> list[dict[str, Any]]:
    """Return each combination of `expand_grid` with each of `seeds`, or unchanged if there is no seed."""
    seed_settings = [{"seed": seed} for seed in dict.fromkeys(seeds)] or [{}]
    return [values | setting for values in expand_grid(parameters, grid) for setting in seed_settings]


def format_value(value: Any) -> str:
    """Return `value` as it is written in an experiment file, without the quotes of a string."""
    return value if isinstance(value, str) else json.dumps(value)


def format_parameters(parameters: Mapping[str, Any]) -> str:
    """Return `parameters` as the name of a variant, such as "edges=false, alpha=0.5"."""
    return ", ".join(f"{name}={format_value(value)}" for name, value in parameters.items())
