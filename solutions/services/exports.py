"""Downloads of a solution's rankings, per-source results and linked pairs."""

import shutil
import zipfile
from typing import IO

import polars as pl

from accounts.models import Researcher
from accounts.services import audit
from datasets.services.exports import export_table, open_temp_file
from datasets.storage.identities import read_ids, replace_keys_with_ids
from linkage.io.solutions.training import SIDECAR_SUFFIX, serialize_training_record
from linkage.results.scoring import Evaluation
from linkage.solution import restore_original_scores
from solutions.models import Solution
from solutions.services.decisions import get_linked_pairs
from solutions.services.evaluation import scan_rankings
from solutions.services.training import build_training_record


def export_solution(researcher: Researcher, solution: Solution, file_format: str = "csv") -> IO[bytes]:
    """Return the rankings of `solution` as a file in `file_format`, and audit the download."""
    table = _restore_ids_and_scores(solution, scan_rankings(solution).collect())
    audit.record_event(solution.dataset.workspace_id, researcher, "solution.downloaded", solution)
    return export_table(table, file_format)


def export_solution_archive(researcher: Researcher, solution: Solution, file_format: str) -> IO[bytes]:
    """Return a zip of the file of `export_solution` and the training record of `solution`."""
    file = open_temp_file()
    name = f"solution.{file_format}"
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with (
            export_solution(researcher, solution, file_format) as table,
            archive.open(name, "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(table, member)
        archive.writestr(name + SIDECAR_SUFFIX, serialize_training_record(build_training_record(solution)))
    file.seek(0)
    return file


def export_results(
    researcher: Researcher, solution: Solution, evaluation: Evaluation, file_format: str
) -> IO[bytes]:
    """Return the per-source ranks of `evaluation` as a file in `file_format`, and audit the download."""
    ids, keys = read_ids(solution.dataset)
    ranks = keys.to_positions(evaluation.ranks, source="source")
    audit.record_event(
        solution.dataset.workspace_id, researcher, "solution.downloaded", solution, "its results"
    )
    return export_table(ranks.with_columns(source=ids["source"].gather(ranks["source"])), file_format)


def export_linked_pairs(
    researcher: Researcher,
    solution: Solution,
    rule: str,
    split: str | None = None,
    threshold: float | None = None,
) -> IO[bytes]:
    """Return the pairs that `rule` links at `threshold` as a CSV file, and audit the download."""
    pairs = get_linked_pairs(solution, rule, split, threshold)
    audit.record_event(
        solution.dataset.workspace_id, researcher, "solution.downloaded", solution, "its linked pairs"
    )
    return export_table(_restore_ids_and_scores(solution, pairs))


def _restore_ids_and_scores(solution: Solution, pairs: pl.DataFrame) -> pl.DataFrame:
    return replace_keys_with_ids(solution.dataset, restore_original_scores(pairs, solution.measure))
