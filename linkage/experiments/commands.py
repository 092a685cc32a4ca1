"""Parse and run the `command` of an experiment: a researcher's own model, started without a shell."""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from linkage.dataset import Dataset
from linkage.exceptions import InputError, quote_value
from linkage.experiments.cache import Measurement, RunError
from linkage.experiments.checksums import find_program, hash_path, hash_script, hash_values
from linkage.experiments.grids import format_value
from linkage.io.solutions.reader import read_solution
from linkage.numpy_export import as_arrays
from linkage.results.runs import BYTES_PER_MB
from linkage.solution import Solution

_PLACEHOLDER = re.compile(r"\{\{([A-Za-z_]\w*)\}\}|\{([A-Za-z_]\w*)\}")
_LAUNCHER = Path(__file__).with_name("_launcher.py")
_LOG_TAIL_BYTES = 2000
_MAX_PATH_BYTES = 255


@dataclass(frozen=True)
class Command:
    """A command line with placeholders, which runs in the working directory `root`."""

    arguments: list[str]
    root: Path
    # Further files and directories that the command reads.
    input_paths: list[Path]
    # The fields of SolutionOptions with which its output is read.
    read_options: dict[str, Any]

    @property
    def placeholders(self) -> set[str]:
        """The names of the placeholders in `arguments`."""
        return {name for argument in self.arguments for _, name in _PLACEHOLDER.findall(argument) if name}

    @cached_property
    def checksum(self) -> str:
        """The checksum of the command line, the Python code that it names, and `input_paths`."""
        scripts = [self.root / argument for argument in self.arguments if argument.endswith(".py")]
        if "-m" in self.arguments[:-1]:
            module = self.root / self.arguments[self.arguments.index("-m") + 1].replace(".", "/")
            scripts += [Path(f"{module}.py"), module / "__main__.py"]
        return hash_values(
            self.arguments,
            self.read_options,
            [hash_script(path, self.root) for path in scripts if path.is_file()],
            [hash_path(path) for path in self.input_paths],
        )

    def format_arguments(self, values: Mapping[str, Any]) -> list[str]:
        """Return `arguments` with the placeholders in `values` replaced. A value never splits an argument."""

        def replace_placeholder(match: re.Match[str]) -> str:
            return f"{{{match[1]}}}" if match[1] else format_value(values.get(match[2], match[0]))

        return [_PLACEHOLDER.sub(replace_placeholder, argument) for argument in self.arguments]

    def hash_named_files(self, parameters: Mapping[str, Any]) -> dict[str, str]:
        """Return the checksum of the program, and of each file that an argument or --flag=VALUE names."""
        program, *arguments = self.format_arguments(parameters)
        names = {name for argument in arguments for name in (argument, argument.partition("=")[2])}
        paths = {name: self.root / name for name in names if len(name.encode()) < _MAX_PATH_BYTES}
        paths[program] = find_program(program, self.root) or self.root
        return {name: str(hash_path(path)) for name, path in paths.items() if path.is_file()}


def parse_command(
    text: str,
    root: Path,
    parameter_names: Iterable[str],
    input_paths: list[Path],
    read_options: dict[str, Any],
) -> Command:
    """Split `text` by the quoting rules of a POSIX shell, and check its program and placeholders."""
    try:
        command = Command(shlex.split(text), root, input_paths, read_options)
    except ValueError as error:
        raise InputError(f"cannot be split into arguments ({error}).") from None
    known_names = ["arrays", "output", "seed", *parameter_names]
    if unknown_names := command.placeholders - set(known_names):
        choices = ", ".join(f"{{{name}}}" for name in known_names)
        raise InputError(f"{{{min(unknown_names)}}} is not a placeholder. Valid placeholders: {choices}.")
    if "output" not in command.placeholders:
        raise InputError("the placeholder {output} is required: it is the path of the solution to write.")
    return command


def run_command(
    command: Command, dataset: Dataset, split: str, parameters: Mapping[str, Any], timeout: float | None
) -> tuple[Solution, Measurement]:
    """Run `command` on the arrays of `dataset`, and read its output. Raise RunError if it fails."""
    file_checksums = command.hash_named_files(parameters)
    with TemporaryDirectory(prefix="linky-") as directory:
        arrays_path = Path(directory, "arrays.npz")
        output_directory = Path(directory, "output")
        output_directory.mkdir()
        np.savez(arrays_path, allow_pickle=False, **as_arrays(dataset, split))
        paths = {"arrays": str(arrays_path), "output": str(output_directory / "solution")}
        arguments = command.format_arguments({**parameters, **paths})
        usage = _launch_process(arguments, command.root, Path(directory, "log"), timeout)
        # The whole directory is read, because numpy.save and others append a suffix to the path.
        if not (outputs := list(output_directory.iterdir())):
            raise RunError("The command wrote nothing to {output}.")
        try:
            path = outputs[0] if len(outputs) == 1 else output_directory
            solution = read_solution(path, dataset, **command.read_options)
        except InputError as error:
            raise RunError(f"The command's output is not a valid solution: {error}") from None
    # A file that the run modified, such as a log, is an output.
    dependencies = dict(file_checksums.items() & command.hash_named_files(parameters).items())
    return solution, Measurement(usage["seconds"], usage["peak_bytes"] / BYTES_PER_MB, dependencies)


def _launch_process(
    arguments: list[str], root: Path, log_path: Path, timeout: float | None
) -> dict[str, Any]:
    """Run `arguments` through the launcher, and return the `seconds` and `peak_bytes` that it reports."""
    if not find_program(arguments[0], root):
        raise RunError(f"The program {quote_value(arguments[0])} does not exist or is not executable.")
    launcher = [sys.executable, "-I", "-S", str(_LAUNCHER), *arguments]
    pipe = subprocess.PIPE
    with (
        log_path.open("wb") as log,
        subprocess.Popen(launcher, cwd=root, stdin=pipe, stdout=pipe, stderr=log, process_group=0) as process,
    ):
        assert process.stdin and process.stdout
        # Closing the launcher's stdin kills the command.
        with process.stdin:
            try:
                process.wait(timeout)
            except subprocess.TimeoutExpired:
                raise RunError(f"The run exceeded its timeout of {timeout:g} seconds.") from None
        usage = json.loads(process.stdout.read() or "{}")
    if status := usage.get("status", process.returncode):
        with log_path.open("rb") as stream:
            stream.seek(max(log_path.stat().st_size - _LOG_TAIL_BYTES, 0))
            tail = stream.read().decode(errors="replace").strip()
        raise RunError(f"The command exited with status {status}.\n{tail}".strip())
    return usage
