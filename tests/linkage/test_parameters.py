"""Test the validation of method and analysis parameters."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import pytest

from linkage import InputError, link
from linkage.parameters import ParameterSet, parameter


@dataclass(frozen=True)
class ExampleParameters(ParameterSet):
    count: int = parameter(5, "Count", "", (1, 10))
    rate: float = parameter(0.5, "Rate", "", (0, 1))
    enabled: bool = parameter(True, "Enabled", "")
    mode: str = parameter("fast", "Mode", "", choices=("fast", "exact"))


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("count", np.int64(1), 1),
        ("count", np.uint8(10), 10),
        ("rate", np.float32(0.25), 0.25),
        ("rate", np.float64(0.1), 0.1),
        ("rate", np.int32(1), 1),
        ("enabled", np.False_, False),
        ("mode", np.str_("exact"), "exact"),
    ],
)
def test_numpy_scalars_are_converted_to_built_in_types(name, value, expected):
    actual = getattr(ExampleParameters.from_mapping({name: value}), name)
    assert actual == expected
    assert type(actual) is type(expected)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"count": 11}, "count must be in [1, 10], got 11."),
        ({"count": np.int64(0)}, "count must be in [1, 10], got 0."),
        ({"count": 2.0}, "count must be of type int, got 2.0."),
        ({"count": True}, "count must be of type int, got True."),
        ({"count": np.True_}, "count must be of type int, got True."),
        ({"count": "3"}, "count must be of type int, got '3'."),
        ({"rate": np.nan}, "rate must be in [0, 1], got nan."),
        ({"rate": None}, "rate must be of type float, got None."),
        ({"enabled": 1}, "enabled must be of type bool, got 1."),
        ({"mode": "slow"}, "mode must be one of 'fast', 'exact', got 'slow'."),
        ({"depth": 1}, "There is no parameter 'depth'. Valid parameters: count, rate, enabled, mode."),
    ],
)
def test_error_names_the_parameter_constraint_and_value(values, message):
    with pytest.raises(InputError) as error:
        ExampleParameters.from_mapping(values)
    assert str(error.value) == message


@pytest.mark.parametrize("value", ["x" * 10_000, list(range(10_000)), 10**1000], ids=["str", "list", "int"])
def test_long_values_are_truncated_in_errors(value):
    with pytest.raises(InputError) as error:
        ExampleParameters.from_mapping({"count": value})
    assert len(str(error.value)) < 120


def test_run_with_numpy_parameters_is_recorded_as_json(tiny):
    solution = link(tiny, top_k=np.int64(2), mask_mentions=np.False_)
    record = json.loads(json.dumps(asdict(solution.run)))
    assert record["parameters"] == {"top_k": 2, "seed": 0, "mask_mentions": False}
    assert solution.rankings.equals(link(tiny, top_k=2, mask_mentions=False).rankings)
