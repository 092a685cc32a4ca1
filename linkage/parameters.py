"""Declare and validate the parameters of methods and analyses.

A parameter's form field, REST description and command-line flag are all derived from its declaration.
"""

import re
import reprlib
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self

import numpy as np

from linkage.exceptions import InputError, quote_value


def parameter(
    default: Any,
    label: str,
    help: str,
    between: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare a parameter as a field of a frozen dataclass.

    Parameters
    ----------
    default : bool, int, float or str
        The default value. Its type is the parameter's type.
    label : str
        The label of the form field.
    help : str
        The help text of the form field and of the command-line flag.
    between : tuple of two numbers, optional
        The inclusive minimum and maximum of a numeric parameter.
    choices : tuple of str, optional
        The allowed values of a string parameter.

    Returns
    -------
    dataclasses.Field
        A field that has the other arguments as its metadata.
    """
    return field(
        default=default, metadata={"label": label, "help": help, "between": between, "choices": choices}
    )


@dataclass(frozen=True)
class ParameterSet:
    """Base class of the dataclasses whose fields are declared with `parameter`."""

    @classmethod
    def describe_fields(cls) -> list[dict[str, Any]]:
        """Return each parameter's name, type, default and metadata as JSON values."""
        return [
            {"name": spec.name, "type": type(spec.default).__name__, "default": spec.default, **spec.metadata}
            for spec in fields(cls)
        ]

    @classmethod
    def label_assignments(cls, text: str) -> str:
        """Return `text` with each `name=value` of a parameter written with the label of its form field."""
        labels = {spec.name: spec.metadata["label"] for spec in fields(cls)}

        def label_assignment(match: re.Match[str]) -> str:
            name, value = match.groups()
            switch_state = {"True": "on", "False": "off"}.get(value, value)
            return f"{labels[name]}: {switch_state}" if name in labels else match[0]

        return re.sub(r"(\w+)=(\w*)", label_assignment, text)

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build an instance from `values`, raising InputError for an unknown name or an invalid value."""
        specs = {spec.name: spec for spec in fields(cls)}
        validated = {}
        for name, value in values.items():
            if name not in specs:
                raise InputError(
                    f"There is no parameter {quote_value(name)}. Valid parameters: {', '.join(specs)}."
                )
            validated[name] = _validate_value(specs[name], value)
        return cls(**validated)


def _validate_value(spec: Field[Any], value: Any) -> Any:
    """Return `value` as a built-in type, which JSON can record, if it meets the constraints of `spec`."""
    if isinstance(value, np.generic):
        value = value.item()
    expected_type = type(spec.default)
    # Types are compared exactly because bool is a subclass of int.
    accepted_types = (float, int) if expected_type is float else (expected_type,)
    bounds = spec.metadata["between"]
    choices = spec.metadata["choices"]
    if type(value) not in accepted_types:
        constraint = f"of type {expected_type.__name__}"
    elif bounds and not bounds[0] <= value <= bounds[1]:
        constraint = f"in [{bounds[0]}, {bounds[1]}]"
    elif choices and value not in choices:
        constraint = f"one of {', '.join(map(repr, choices))}"
    else:
        return value
    received = quote_value(value) if isinstance(value, str) else reprlib.repr(value)
    raise InputError(f"{spec.name} must be {constraint}, got {received}.")
