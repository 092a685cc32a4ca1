"""Tests of the cases that the plugin selects in the default run and in the long run."""

import subprocess
import sys
from collections import Counter

import pytest

CASES = ["import", "link", "rescore"]
TEST_MODULE = f"""
import pytest

def test_default(select_cases):
    print(*(f"default:{{case}}" for case in select_cases(*{CASES})))

@pytest.mark.long
def test_slow(select_cases):
    print(*(f"slow:{{case}}" for case in select_cases(*{CASES})))
"""


@pytest.fixture
def count_cases(tmp_path, request):
    """Return a function that runs `TEST_MODULE` with the given `options`, and counts each case that ran."""
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = long\n")
    (tmp_path / "test_cases.py").write_text(TEST_MODULE)

    def count_cases(*options):
        command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "tests.faults.plugin"]
        output = subprocess.check_output(
            [*command, "-qs", *options, tmp_path], cwd=request.config.rootpath, text=True
        )
        return Counter(word.strip(".") for word in output.split() if ":" in word)

    return count_cases


def test_the_default_run_selects_one_case(count_cases):
    (case,) = count_cases("-m", "not long").elements()
    assert case.removeprefix("default:") in CASES


def test_the_long_run_selects_every_case_of_every_test(count_cases):
    assert count_cases("-m", "long") == {
        f"{test}:{case}": 1 for test in ("default", "slow") for case in CASES
    }


def test_rounds_repeats_every_case(count_cases):
    assert count_cases("-m", "not long", "--rounds", "3") == {f"default:{case}": 3 for case in CASES}
