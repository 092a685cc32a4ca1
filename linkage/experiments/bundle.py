"""Write the results directory. It holds no id and no other data about an identity."""

import json
import os
import platform
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from linkage.exceptions import InputError
from linkage.experiments.checksums import get_versions
from linkage.experiments.config import Experiment
from linkage.experiments.inputs import NO_NOISE
from linkage.experiments.page import render_page
from linkage.experiments.planning import compute_code_checksum
from linkage.experiments.runner import UNSUITABLE, RunResult
from linkage.experiments.tables import Summary, split_wide_tables
from linkage.io.formats.formulas import guard_formulas
from linkage.results.runs import COST_LABELS
from linkage.results.table_formats import render_latex, render_markdown

EXPERIMENT_FILE = "experiment.toml"
MANIFEST_FILE = "manifest.json"
RESULTS_FILE = "results.csv"
FORMAT = "linky experiment 1"
# The columns of results.csv that identify a run.
KEY_COLUMNS = ("dataset", "method", "variant", "split", "seed", "noise", "noise_level")
_LATEX_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\begin{document}
"""


def read_manifest(directory: Path) -> dict[str, Any]:
    """Return the manifest of the results `directory`, or raise InputError if it has none."""
    try:
        manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        manifest = None
    match manifest:
        case {"format": format_name, "files": list(), "root": str(), "inputs": dict(), "versions": dict()}:
            if format_name == FORMAT:
                return dict(manifest)
    raise InputError(
        f"this is not a results directory: it has no valid {MANIFEST_FILE}.",
        str(directory),
    )


def prepare_output_directory(directory: Path) -> None:
    """Create `directory`. Raise InputError if it has files, unless they are an experiment's results."""
    directory.mkdir(parents=True, exist_ok=True)
    if any(not path.name.startswith(".") for path in directory.iterdir()):
        try:
            read_manifest(directory)
        except InputError:
            message = "the output path must be a new or empty directory, or hold an experiment's results."
            raise InputError(message, str(directory)) from None


def build_results_frame(experiment: Experiment, results: Sequence[RunResult]) -> pl.DataFrame:
    """Return the content of results.csv."""
    rows = [
        {
            **_get_run_key(result),
            **result.metrics,
            **result.costs,
            "status": result.status,
            "selected": (result.trial and result.trial.format_selection()) or None,
            "note": str(result.error) if result.status == UNSUITABLE else None,
        }
        for result in results
    ]
    schema = {
        **dict.fromkeys(KEY_COLUMNS, pl.String),
        "seed": pl.Int64,
        **dict.fromkeys(["noise_level", *experiment.metrics, *COST_LABELS], pl.Float64),
        **dict.fromkeys(["status", "selected", "note"], pl.String),
    }
    return guard_formulas(pl.DataFrame(rows, schema))


def describe_inputs(experiment: Experiment, results: Sequence[RunResult]) -> dict[str, str]:
    """Return the checksum of each dataset, split and method, by its description."""
    checksums = {}
    for result in results:
        condition = result.run.condition
        checksums[f"dataset {condition.dataset.name}"] = condition.dataset.checksum
        if condition.noise == NO_NOISE:
            checksums[f"split {condition.split_name} of {condition.dataset.name}"] = condition.split_checksum
    return checksums | {
        f"method {variant.label}": compute_code_checksum(variant) for variant in experiment.variants
    }


def describe_missing_results(results: Sequence[RunResult]) -> list[str]:
    """Return a sentence for each method, dataset and reason with runs that have no metrics."""
    counts = Counter(
        (
            f"{result.run.variant.label} on {result.run.condition.dataset.name}",
            f"{result.status}. {result.error}" if result.status == UNSUITABLE else f"{result.status}.",
        )
        for result in results
        if result.error
    )
    return [
        f"{subject}: {count} {'run' if count == 1 else 'runs'} {reason}"
        for (subject, reason), count in counts.items()
    ]


def write_bundle(
    directory: Path, experiment: Experiment, results: Sequence[RunResult], is_remote: bool
) -> str:
    """Write all files to `directory`, replacing earlier results. Return the summary tables as Markdown."""
    from linkage.experiments.plots import render_plots

    summary = Summary(experiment, results)
    tables = summary.build_tables()
    plots = {f"plots/{name}": content for name, content in render_plots(summary)}
    plot_names = dict.fromkeys(Path(name).stem for name in plots)
    latex_inputs = "".join(f"\\input{{tables/{name}}}\\clearpage\n" for name in tables)
    texts = {
        EXPERIMENT_FILE: experiment.text,
        RESULTS_FILE: build_results_frame(experiment, results).write_csv(),
        "index.html": render_page(experiment.text, tables, plot_names, describe_missing_results(results)),
        "tables.tex": f"{_LATEX_PREAMBLE}{latex_inputs}\\end{{document}}\n",
    }
    for name, members in tables.items():
        texts[f"tables/{name}.md"] = "\n".join(map(render_markdown, members))
        texts[f"tables/{name}.tex"] = "\n".join(map(render_latex, split_wide_tables(members)))
    contents = {name: text.encode() for name, text in texts.items()} | plots
    manifest = {
        "format": FORMAT,
        "root": os.path.relpath(experiment.root, directory.resolve()),
        "files": sorted(contents),
        **_describe_settings(experiment, results, is_remote),
    }
    if (directory / MANIFEST_FILE).exists():
        stale_names = set(map(str, read_manifest(directory)["files"])) - set(contents)
        for path in directory.glob("*/*"):
            if path.relative_to(directory).as_posix() in stale_names:
                path.unlink()
    # The manifest is written first, so that an interrupted write leaves a directory that can be reused.
    for name, content in {MANIFEST_FILE: json.dumps(manifest, indent=2).encode(), **contents}.items():
        temp_path = directory / ".linky.part"
        temp_path.write_bytes(content)
        (directory / name).parent.mkdir(exist_ok=True)
        temp_path.replace(directory / name)
    return texts["tables/summary.md"]


def _get_run_key(result: RunResult) -> dict[str, Any]:
    condition = result.run.condition
    variant = result.run.variant
    values = (
        condition.dataset.name, variant.name, variant.description or None, condition.split_name,
        condition.seed, condition.noise, condition.noise_level,
    )  # fmt: skip
    return dict(zip(KEY_COLUMNS, values, strict=True))


def _describe_settings(
    experiment: Experiment, results: Sequence[RunResult], is_remote: bool
) -> dict[str, Any]:
    return {
        "versions": get_versions(),
        "machine": {
            "system": platform.system(),
            "architecture": platform.machine(),
            "cores": os.process_cpu_count(),
        },
        "used_server": is_remote,
        "settings": {
            "train_fractions": experiment.train_fractions,
            "seeds": experiment.seeds,
            "metrics": experiment.metrics,
            "evaluation": asdict(experiment.evaluation),
            "noise": experiment.noise,
        },
        "inputs": describe_inputs(experiment, results),
        "runs": [
            {
                **_get_run_key(result),
                "parameters": result.trial and result.trial.parameters,
                "validation": result.validation_scores,
            }
            for result in results
        ],
    }
