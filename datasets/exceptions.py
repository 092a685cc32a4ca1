"""The exceptions of `datasets`. The REST API reports an InputError with its `code` and HTTP `status`."""

from linkage import InputError


class DatasetNotReadyError(InputError):
    """The dataset's import has not completed."""

    code = "not_ready"
    status = 409


class DatasetNotWaitingError(InputError):
    """The dataset is not a completed preview that awaits confirmation."""

    code = "not_waiting"
    status = 409


class SplitInUseError(InputError):
    """A solution or a running job depends on the split."""

    code = "in_use"
    status = 409


class StaleEditError(InputError):
    """A pair changed after the truth version on which the edit is based."""

    code = "stale_edit"
    status = 409


class QuotaExceededError(InputError):
    """The request would exceed the workspace's storage quota."""

    code = "over_quota"
    status = 413


class QueueFullError(QuotaExceededError):
    """The workspace has the maximum number of queued jobs."""

    status = 429


class AttemptSupersededError(Exception):
    """The job was cancelled or claimed by another worker, or its dataset has a newer revision."""


class SearchUnavailableError(Exception):
    """The search server is unreachable, timed out or rejected the request."""


class StorageUnavailableError(ConnectionError):
    """The S3 bucket is unreachable or rejected the request."""
