"""Read a dataset, link its identities and score a solution, without a server or Django."""

from linkage.dataset import Dataset, Network, Split
from linkage.exceptions import InputError
from linkage.io.datasets.in_memory import dataset_from
from linkage.io.datasets.reader import read_dataset
from linkage.io.datasets.writer import write_dataset
from linkage.io.formats.zip import unpacked
from linkage.io.options import Corrections
from linkage.io.solutions.reader import read_solution, solution_from
from linkage.io.solutions.writer import write_solution
from linkage.methods.registry import METHODS
from linkage.methods.runner import link
from linkage.numpy_export import as_arrays
from linkage.results.scoring import Evaluation, score
from linkage.solution import Solution

__all__ = [
    "METHODS",
    "Corrections",
    "Dataset",
    "Evaluation",
    "InputError",
    "Network",
    "Solution",
    "Split",
    "as_arrays",
    "dataset_from",
    "link",
    "read_dataset",
    "read_solution",
    "score",
    "solution_from",
    "unpacked",
    "write_dataset",
    "write_solution",
]
