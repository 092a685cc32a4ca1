"""Copying of solutions to the next revision of their dataset, without erased identities."""

import polars as pl

from datasets.models import Dataset
from datasets.services.erasure import exclude_erased_pairs
from datasets.services.redaction import MentionRemover
from datasets.signals import ErasedKeys
from datasets.storage import files
from datasets.tombstones import Tombstones
from solutions.models import Solution
from solutions.services.evaluation import scan_rankings


def copy_solutions(dataset: Dataset, next_revision: Dataset, erased_keys: ErasedKeys) -> None:
    """Make `next_revision` contain exactly the ready solutions of `dataset`, without `erased_keys`.

    A repeated call copies only the solutions that were published since the previous call.
    """
    solutions = {str(solution.pk): solution for solution in dataset.solutions.filter(is_ready=True)}
    prefix = f"{next_revision.revision_prefix}/solutions"
    copied_ids = set(files.list_names(prefix))
    # A solution may be deleted at any time before the swap, and that must not fail the erasure.
    for id in copied_ids - set(solutions):
        files.delete_files(f"{prefix}/{id}")
    for id in set(solutions) - copied_ids:
        try:
            _copy_rankings(solutions[id], next_revision, erased_keys)
        except FileNotFoundError:
            if dataset.solutions.filter(pk=id).exists():
                raise


def redact_solutions(dataset: Dataset) -> None:
    """Remove the erased identities of `dataset` from its solutions' parse reports and descriptions."""
    tombstones = Tombstones(dataset)
    for pk, report in dataset.solutions.values_list("pk", "report"):
        if (redacted := tombstones.redact_json(report)) != report:
            dataset.solutions.filter(pk=pk).update(report=redacted)
    MentionRemover(dataset, tombstones).redact_rows(dataset.solutions.all(), "description")


def _copy_rankings(solution: Solution, next_revision: Dataset, erased_keys: ErasedKeys) -> None:
    rankings = scan_rankings(solution).filter(exclude_erased_pairs(erased_keys)).collect()
    if solution.measure == "rank":
        # Renumber the ranks without gaps, so that a download of the solution remains a valid upload.
        ranks = pl.col("score").rank("min", descending=True).over("source")
        rankings = rankings.with_columns(score=-ranks.cast(pl.Float64))
    files.write_frame(solution.get_rankings_key(next_revision), rankings)
    Solution.objects.filter(pk=solution.pk).update(rows=rankings.height)
