"""Write a solution as CSV, with a sidecar file for its training record."""

from pathlib import Path
from typing import IO

import polars as pl

from linkage.dataset import Dataset
from linkage.io.formats.formulas import GUARD_COLUMN, guard_formulas
from linkage.io.formats.writers import write_guarded_csv
from linkage.io.solutions.training import get_sidecar_path, serialize_training_record
from linkage.solution import Solution


def write_solution(solution: Solution, dataset: Dataset, path: Path | str) -> None:
    """Write `solution` as a CSV file, and its training record as PATH.training.json.

    Parameters
    ----------
    solution : Solution
        The solution. If it has no training record, an existing sidecar file is deleted.
    dataset : Dataset
        The dataset that the solution belongs to.
    path : Path or str
        The CSV file to write.
    """
    sidecar_path = get_sidecar_path(Path(path))
    with Path(path).open("wb") as file:
        if solution.training:
            sidecar_path.write_bytes(serialize_training_record(solution.training))
        else:
            sidecar_path.unlink(missing_ok=True)
        write_solution_table(solution, dataset, file)


def write_solution_table(solution: Solution, dataset: Dataset, file: IO[bytes]) -> None:
    """Write the table of `solution` to `file` as CSV that is safe to open in a spreadsheet."""
    # Ids are the only text, and checking each once is much faster than checking every row.
    ids = pl.concat(network.identities.select("id") for network in dataset.networks.values())
    if GUARD_COLUMN in guard_formulas(ids).columns:
        write_guarded_csv(solution.table(dataset), file)
    else:
        solution.table(dataset).write_csv(file)
