"""The exceptions of `challenges`. The REST API reports each with its `code` and HTTP `status`."""

from linkage import InputError


class ChallengeStateError(InputError):
    """The challenge has not opened yet, or has closed."""

    code = "not_open"
    status = 409


class SubmissionLimitError(InputError):
    """The participant has reached a submission limit. Clients would retry a status of 429."""

    code = "over_limit"
    status = 409
