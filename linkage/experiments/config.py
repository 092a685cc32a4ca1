"""Read and validate an experiment file. Every error names the key at fault."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from math import isfinite
from pathlib import Path
from typing import Any

from linkage.exceptions import InputError, quote_value
from linkage.experiments.commands import Command, parse_command
from linkage.experiments.grids import expand_grid, format_parameters
from linkage.experiments.noise import NOISE_TYPES
from linkage.io.options import Corrections, SolutionOptions
from linkage.methods.registry import BUILT_IN, get_method
from linkage.results.metrics import get_cutoff, is_metric_key
from linkage.results.options import MAX_K, EvaluationOptions
from linkage.results.runs import format_run_label

MAX_SEED = 2**31 - 1
_TOP_LEVEL_KEYS = {
    **dict.fromkeys(("datasets", "methods", "train_fractions", "seeds", "metrics"), list),
    **dict.fromkeys(("evaluation", "noise"), dict),
}
_DATASET_KEYS = {"path": str, "name": str, "split": str, "read": dict}
_METHOD_KEYS = {"name": str, "parameters": dict, "grid": dict, "tune": dict, "timeout": float}
_COMMAND_KEYS = {"command": str, "inputs": list, "read": dict}
# The types of the fields of the option classes that are not strings.
_OPTION_TYPES = {
    **dict.fromkeys(("auc", "with_suggested", "lower_is_better"), bool),
    **dict.fromkeys(("k", "count_from"), int),
    **dict.fromkeys(("roles", "columns"), dict),
}
_TYPE_NAMES = {
    str: "a string", int: "an integer", float: "a number", bool: "true or false",
    list: "a list", dict: "a table",
}  # fmt: skip


@dataclass(frozen=True)
class DatasetEntry:
    """One entry of `datasets`."""

    name: str
    path: Path
    split: str | None
    read_options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Variant:
    """One row of the tables: a method or a command, with one combination of its grid."""

    name: str
    description: str
    # The parameter sets among which tuning selects. Without tuning, there is one.
    candidates: list[dict[str, Any]]
    tuned_names: tuple[str, ...]
    # Either the key of a method in the registry, or a command.
    implementation: str | Command
    timeout: float | None

    @property
    def is_built_in(self) -> bool:
        """Whether the implementation is a built-in method, rather than a plug-in or a command."""
        return isinstance(self.implementation, str) and self.implementation in BUILT_IN

    @property
    def label(self) -> str:
        """The name of the row."""
        return format_run_label(self.name, self.description)


@dataclass(frozen=True)
class Experiment:
    """The validated content of an experiment file. Its paths are relative to `root`."""

    text: str
    root: Path
    datasets: list[DatasetEntry]
    variants: list[Variant]
    train_fractions: list[float]
    seeds: list[int]
    metrics: list[str]
    evaluation: EvaluationOptions
    noise: dict[str, list[float]]


def read_experiment(path: Path, root: Path | None = None) -> Experiment:
    """Read the experiment file at `path`, whose paths are relative to `root`, by default its directory."""
    try:
        text = path.read_text("utf-8-sig")
        return _parse_experiment(text, (root or path.parent).resolve())
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"invalid TOML: {error}", str(path)) from None
    except InputError as error:
        raise InputError(str(error), str(path)) from None


@contextmanager
def prefix_errors(key: str) -> Iterator[None]:
    """Prefix `key` to the message of an InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error), key) from None


def _parse_experiment(text: str, root: Path) -> Experiment:
    document = tomllib.loads(text)
    _check_table("", document, _TOP_LEVEL_KEYS, required=("datasets", "methods"))
    for key, value in document.items():
        if value == []:
            raise InputError(f"{key} must not be empty.")
    evaluation = _parse_options("evaluation", document.get("evaluation", {}), EvaluationOptions)
    fractions = document.get("train_fractions", [])
    seeds = document.get("seeds", [0])
    metrics = document.get("metrics", evaluation.metrics)
    noise = document.get("noise", {})
    _check_list("train_fractions", fractions, float, lambda value: 0 < value < 1, "in (0, 1)")
    _check_list("seeds", seeds, int, lambda seed: 0 <= seed <= MAX_SEED, f"in [0, {MAX_SEED}]")
    _check_list("metrics", metrics, str, _is_metric, "prec@1, mrr, auc, hits@K or hit-precision@K")
    _check_table("noise", noise, dict.fromkeys(NOISE_TYPES, list))
    for name, levels in noise.items():
        _check_list(f"noise.{name}", levels, float, lambda level: 0 <= level <= 1, "in [0, 1]")
    datasets = [
        _parse_dataset(f"datasets[{index}]", entry, root, has_fractions=bool(fractions))
        for index, entry in enumerate(document["datasets"])
    ]
    _check_distinct("datasets", [entry.name for entry in datasets], "Write { path = ..., name = ... }.")
    variants = [
        variant
        for index, entry in enumerate(document["methods"])
        for variant in _parse_method(f"methods[{index}]", entry, root)
    ]
    _check_distinct(
        "methods", [variant.label for variant in variants], "Write another name, and method = ..."
    )
    # Level 0 is the run without noise, which every experiment has.
    levels_by_type = {name: sorted(filter(None, levels)) for name, levels in noise.items() if any(levels)}
    return Experiment(text, root, datasets, variants, fractions, seeds, metrics, evaluation, levels_by_type)


def _parse_dataset(key: str, entry: Any, root: Path, has_fractions: bool) -> DatasetEntry:
    if isinstance(entry, str):
        entry = {"path": entry}
    _check_table(key, entry, _DATASET_KEYS, required=("path",))
    read_options = entry.get("read", {})
    _parse_options(f"{key}.read", read_options, Corrections)
    path = root / Path(entry["path"]).expanduser()
    if not path.exists():
        raise InputError(f"{key}: {path} does not exist.")
    if has_fractions and "split" in entry:
        raise InputError(f"{key}.split cannot be combined with train_fractions, which generates the splits.")
    default_name = path.resolve().name if path.is_dir() else path.stem
    return DatasetEntry(entry.get("name", default_name), path, entry.get("split"), read_options)


def _parse_method(key: str, entry: Any, root: Path) -> list[Variant]:
    _check_type(key, entry, dict)
    extra_keys = _COMMAND_KEYS if "command" in entry else {"method": str, "command": str}
    _check_table(key, entry, _METHOD_KEYS | extra_keys, required=("name",))
    if entry.get("timeout", 1) <= 0:
        raise InputError(f"{key}.timeout must be a positive number of seconds, got {entry['timeout']}.")
    parameters = entry.get("parameters", {})
    tune = entry.get("tune", {})
    with prefix_errors(f"{key}.grid"):
        combinations = expand_grid(parameters, entry.get("grid", {}))
    with prefix_errors(f"{key}.tune"):
        candidate_lists = [expand_grid(combination, tune) for combination in combinations]

    implementation: str | Command
    if "command" in entry:
        implementation = _parse_command(key, entry, root, candidate_lists[0][0])
    else:
        implementation = entry.get("method", entry["name"])
        with prefix_errors(f"{key}.{'method' if 'method' in entry else 'name'}"):
            get_method(str(implementation))
    values_by_section = {
        "parameters": {name: [value] for name, value in parameters.items()},
        "grid": entry.get("grid", {}),
        "tune": tune,
    }
    for section, values_by_name in values_by_section.items():
        for name, values in values_by_name.items():
            with prefix_errors(f"{key}.{section}.{name}"):
                _check_parameter(implementation, name, values)
    return [
        Variant(
            entry["name"],
            ", ".join(filter(None, [format_parameters(combination), "tuned" if tune else ""])),
            candidates,
            tuple(tune),
            implementation,
            entry.get("timeout"),
        )
        for combination, candidates in zip(combinations, candidate_lists, strict=True)
    ]


def _parse_command(key: str, entry: dict[str, Any], root: Path, parameter_names: Iterable[str]) -> Command:
    read_options = {"order": "dataset", "rows": "source", **entry.get("read", {})}
    _parse_options(f"{key}.read", read_options, SolutionOptions)
    input_paths = []
    for index, pattern in enumerate(entry.get("inputs", [])):
        _check_type(f"{key}.inputs[{index}]", pattern, str)
        anchor = Path(pattern).anchor
        if not (matches := sorted((root / anchor).glob(pattern.removeprefix(anchor)))):
            raise InputError(f"{key}.inputs[{index}]: no file matches {quote_value(pattern)}.")
        input_paths += matches
    with prefix_errors(f"{key}.command"):
        return parse_command(entry["command"], root, parameter_names, input_paths, read_options)


def _check_parameter(implementation: str | Command, name: str, values: list[Any]) -> None:
    if name == "seed":
        raise InputError("seed is not a parameter here. Set the top-level key seeds.")
    for value in values:
        if isinstance(implementation, str):
            get_method(implementation).parameters.from_mapping({name: value})
        elif not isinstance(value, str | int | float):
            raise InputError(f"a value must be a string, a number, true or false, got {value!r:.60}.")
        elif name not in implementation.placeholders - {"arrays", "output"}:
            raise InputError(f"the command has no placeholder {{{name}}} for a parameter.")


def _parse_options[T](key: str, table: dict[str, Any], options_class: type[T]) -> T:
    names = [field.name for field in fields(options_class)]  # type: ignore[arg-type]
    _check_table(key, table, {name: _OPTION_TYPES.get(name, str) for name in names})
    for name, value in table.items():
        if isinstance(value, dict):
            _check_table(f"{key}.{name}", value, dict.fromkeys(value, str))
        with prefix_errors(f"{key}.{name}"):
            options_class(**{name: value})
    return options_class(**table)


def _is_metric(key: str) -> bool:
    return is_metric_key(key) and (get_cutoff(key) or 0) <= MAX_K


def _check_type(key: str, value: Any, expected_type: type) -> None:
    # Types are compared exactly because bool is a subclass of int.
    is_number = type(value) in (int, float) and isfinite(value)
    if not (is_number if expected_type is float else type(value) is expected_type):
        raise InputError(f"{key} must be {_TYPE_NAMES[expected_type]}, got {value!r:.60}.")


def _check_table(key: str, table: Any, types: Mapping[str, type], required: Iterable[str] = ()) -> None:
    _check_type(key, table, dict)
    prefix = f"{key}." if key else ""
    for name, value in table.items():
        if name not in types:
            raise InputError(f"{prefix}{name} is not a known key. Valid keys here: {', '.join(types)}.")
        _check_type(prefix + name, value, types[name])
    for name in required:
        if name not in table:
            raise InputError(f"{prefix}{name} is required.")
    if not all(table.get(name, "-").strip() for name in ("name", "path") if name in types):
        raise InputError(f"{key} must not have an empty name or path.")


def _check_list(
    key: str, values: list[Any], item_type: type, is_valid: Callable[[Any], bool], constraint: str
) -> None:
    for index, value in enumerate(values):
        _check_type(f"{key}[{index}]", value, item_type)
        if not is_valid(value):
            raise InputError(f"{key}[{index}] must be {constraint}, got {value!r:.60}.")
    _check_distinct(key, values)


def _check_distinct(key: str, values: list[Any], hint: str = "") -> None:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise InputError(f"{key} has {quote_value(value)} twice. {hint}".strip())
