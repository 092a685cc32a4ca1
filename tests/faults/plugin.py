"""A pytest plugin that selects the cases of each fault test, seeds them, and reports the injection points.

A test that uses `select_cases` has two variants. "one-case" runs one seeded case, and "all-cases" runs every
case and has the marker `long`.
"""

import os
import random
import secrets
from collections import Counter, defaultdict

import pytest

pytest.register_assert_rewrite("tests.faults.invariants")

# The name of the test property whose value is a pair of a job type and an injection point.
INJECTION_PROPERTY = "injection"


def pytest_addoption(parser):
    group = parser.getgroup("faults")
    group.addoption("--rounds", type=int, help="run every case of each fault test this many times")
    group.addoption("--kills", type=int, help="override --rounds for the test of killed workers")
    group.addoption("--fault-seed", help="the seed of an earlier run, to repeat its random choices")


def pytest_configure(config):
    default_seed = secrets.token_hex(3) if config.getoption("rounds") else "quick"
    seed = config.getoption("fault_seed") or os.environ.get("LINKY_FAULT_SEED") or default_seed
    # The workers of pytest-xdist inherit the environment, and therefore use the same seed.
    os.environ["LINKY_FAULT_SEED"] = seed


def pytest_generate_tests(metafunc):
    """Parametrize `round_count`: how often each case runs, or None for a single case."""
    if "round_count" not in metafunc.fixturenames:
        return
    if round_count := metafunc.config.getoption("rounds"):
        variants = [pytest.param(round_count, id="all-cases")]
    else:
        variants = [pytest.param(1, id="all-cases", marks=pytest.mark.long)]
        if not metafunc.definition.get_closest_marker("long"):
            variants.insert(0, pytest.param(None, id="one-case"))
    metafunc.parametrize("round_count", variants)


@pytest.fixture
def rng(request):
    """Return a generator that is seeded by the run's seed and the name of the test function."""
    return random.Random(f"{os.environ['LINKY_FAULT_SEED']} {request.node.originalname}")


@pytest.fixture
def select_cases(request, rng, round_count):
    """Return a function that repeats each of its `cases` `round_count` times, or else selects one."""

    def select_cases(*cases, option="rounds"):
        count = request.config.getoption(option) or round_count
        return [case for case in cases for _ in range(count)] if count else [rng.choice(cases)]

    return select_cases


def pytest_terminal_summary(terminalreporter):
    counts = defaultdict(Counter)
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        test_name = report.head_line.partition("[")[0]
        for name, value in report.user_properties:
            if name == INJECTION_PROPERTY:
                job_type, injection_point = value
                counts[f"{test_name}, {job_type}"][injection_point] += 1
    if counts:
        terminalreporter.section(f"faults, with --fault-seed {os.environ['LINKY_FAULT_SEED']}")
    for label, injection_points in counts.items():
        summary = "; ".join(f"{point} {count}" for point, count in injection_points.most_common())
        terminalreporter.line(f"{injection_points.total():3} {label}: {summary}")
