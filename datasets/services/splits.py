"""Add splits to a stored dataset, and delete them."""

from typing import Any

from django.db import transaction

from accounts.models import Researcher
from accounts.services import audit
from datasets.exceptions import SplitInUseError
from datasets.models import Dataset, Job, Split
from datasets.signals import pre_split_delete, splits_added
from datasets.storage import files
from datasets.storage.splits import get_split_file_name, read_split, write_split
from datasets.truth.history import get_truth
from linkage import InputError
from linkage.exceptions import quote_value
from linkage.splitting import GeneratedSplit, draw_splits

MAX_SPLITS = 500
# The max_length of Split.name.
MAX_NAME_LENGTH = 255


@transaction.atomic
def add_splits(dataset: Dataset, validation_of: str | None = None, **options: Any) -> list[Split]:
    """Generate splits with the `options` of `draw_splits`, or the validation split of `validation_of`.

    An existing split of the same name is kept.
    """
    dataset = dataset.lock_row()
    rows = {row.name: row for row in dataset.splits.all()}
    if validation_of is None:
        generated_splits = draw_splits(get_truth(dataset), **options)
    elif options.get("shares") or options.get("folds"):
        raise InputError("validation_of cannot be combined with shares or folds.")
    else:
        generated_splits = [_derive_validation_split(dataset, rows, validation_of)]
    new_splits = [(split, fraction) for split, fraction in generated_splits if split.name not in rows]
    check_split_count(len(rows) + len(new_splits))
    for split, fraction in new_splits:
        row = Split(dataset=dataset, name=split.name, share=round(fraction, 4))
        write_split(dataset, row, split)
        row.save()
        rows[split.name] = row
    if new_splits:
        splits_added.send(Dataset, dataset=dataset)
    return [rows[split.name] for split, _ in generated_splits]


def _derive_validation_split(dataset: Dataset, rows: dict[str, Split], name: str) -> GeneratedSplit:
    if name not in rows or not (split := read_split(dataset, name)):
        raise InputError(f"validation_of must be a split of the dataset, got {quote_value(name)}.")
    validation_split = split.derive_validation_split()
    if len(validation_split.name) > MAX_NAME_LENGTH:
        raise InputError(f"The name of the validation split would exceed {MAX_NAME_LENGTH} characters.")
    retained_fraction = validation_split.training.height / split.training.height
    return GeneratedSplit(validation_split, rows[name].share * retained_fraction)


def check_split_count(split_count: int) -> None:
    """Raise InputError if a dataset may not have `split_count` splits."""
    if split_count > MAX_SPLITS:
        raise InputError(f"A dataset may have at most {MAX_SPLITS} splits, got {split_count}.")


@transaction.atomic
def delete_split(researcher: Researcher, split: Split, with_solutions: bool = False) -> None:
    """Delete `split` and its evaluations. Solutions trained on it prevent this, unless `with_solutions`."""
    # No job can start while the workspace is locked, and a running job may be reading this split.
    split.dataset.workspace.lock()
    dataset = split.dataset.lock_row()
    if dataset.jobs.filter(state=Job.State.RUNNING).exists():
        raise SplitInUseError("A job is running on this dataset. Delete the split when it has ended.")
    audit.record_event(dataset.workspace_id, researcher, "split.deleted", dataset)
    pre_split_delete.send(
        Dataset, dataset=dataset, split=split, researcher=researcher, with_solutions=with_solutions
    )
    dataset.splits.filter(pk=split.pk).delete()
    transaction.on_commit(lambda: files.delete_files(get_split_file_name(dataset, split)))
