"""Signals for the apps that depend on `datasets`. Each is sent with the argument `dataset`."""

from enum import Enum, auto

from django.dispatch import Signal

# The keys of the erased identities, by side.
type ErasedKeys = dict[str, list[int]]


class RevisionReason(Enum):
    """The operation that replaces a dataset's revision."""

    ERASURE = auto()
    PARTS_ADDED = auto()


# Sent inside the transaction that creates a truth version.
truth_changed = Signal()
# Sent inside the transaction that adds splits.
splits_added = Signal()
# Arguments: `next_revision` (the dataset at its next revision), `erased_keys` and `reason`. Receivers copy
# their files to the next revision, without the erased identities. Sent twice: first without a lock, for the
# bulk of the copying, and then under the dataset's row lock, for the changes made in between.
pre_revision_swap = Signal()
# Argument: `reason`. Sent inside the transaction that swaps the revision.
post_revision_swap = Signal()
# Arguments: `split`, `researcher` and `with_solutions`. Sent inside the transaction that deletes the split.
# A receiver deletes the rows that depend on the split, or raises SplitInUseError.
pre_split_delete = Signal()
# Arguments: `instance` and `researcher`, and no `dataset`. Sent by the model of a dataset, a solution or a
# job, before a researcher deletes or cancels it. A receiver may raise PermissionDenied.
deletion_requested = Signal()
# Sent before the dataset's rows are deleted.
pre_dataset_delete = Signal()
