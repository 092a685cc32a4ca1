"""Accept submissions within the limits, and score them as solutions of the challenge's dataset."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import polars as pl
from django.core.files import File

from accounts.models import Researcher
from accounts.services import audit
from challenges.exceptions import SubmissionLimitError
from challenges.labels import PUBLIC
from challenges.models import Challenge, Participant, Submission
from challenges.pseudonyms import compute_pseudonyms
from challenges.selectors import get_allowance, is_own_submission_job
from challenges.services.challenges import check_state, lock_challenge
from challenges.services.leaderboard import compute_mean_score, compute_source_scores
from datasets import jobs
from datasets.exceptions import QueueFullError, QuotaExceededError
from datasets.models import Dataset, Job
from datasets.storage import files
from datasets.storage.identities import read_ids
from linkage.dataset import SIDES
from linkage.io.options import SolutionOptions
from linkage.io.solutions.reader import parse_solution_file
from solutions.models import Solution
from solutions.services import solutions
from solutions.services.evaluation import scan_rankings


def add_submission(
    researcher: Researcher, participant: Participant, file: File[Any], request_digest: str = "", **fields: Any
) -> Job:
    """Queue the job that scores `file`. `fields` are fields of Solution or of SolutionOptions."""
    options = {name: fields.pop(name) for name in asdict(SolutionOptions()) if name in fields}

    def prepare_job(job: Job) -> None:
        # The lock serializes concurrent submissions, and closing the challenge.
        challenge = lock_challenge(participant.challenge)
        check_state(challenge, Challenge.State.OPEN)
        _check_allowance(challenge.participants.get(pk=participant.pk, removed=None))
        # The variant also keeps different participants' solutions of one name from being averaged.
        solution = challenge.dataset.solutions.create(
            created_by=researcher, trained_on=challenge.split, variant=f"submitted by {researcher}", **fields
        )
        participant.submissions.create(id=solution.pk, solution=solution, job_id=job.pk, name=solution.name)
        job.dataset = challenge.dataset
        job.subject_id = solution.pk
        job.title = f"Score {solution.name}"
        job.arguments["options"] = options
        audit.record_event(job.workspace_id, researcher, "submission.created", challenge, str(solution.pk))

    workspace = participant.challenge.dataset.workspace
    with _hide_storage_usage():
        return jobs.submit_job(SUBMISSION_JOB, workspace, researcher, prepare_job, file, request_digest)


def _check_allowance(participant: Participant) -> None:
    allowance = get_allowance(participant)
    challenge = participant.challenge
    if not allowance.total:
        raise SubmissionLimitError(f"You reached the total submission limit of {challenge.total_limit:,}.")
    if not allowance.today:
        raise SubmissionLimitError(
            f"You reached the daily submission limit of {challenge.daily_limit:,}. It resets at 00:00 UTC."
        )


@contextmanager
def _hide_storage_usage() -> Iterator[None]:
    """Replace the message of a storage quota error, whose sizes depend on the workspace's data."""
    try:
        yield
    except QueueFullError:
        raise
    except QuotaExceededError:
        raise QuotaExceededError(
            "The submission does not fit in the organisers' storage quota. Ask them to free some space."
        ) from None


def _score_submission(attempt: jobs.Attempt) -> None:
    """Parse the upload against the pseudonyms, save its public score, and publish it as a solution.

    No validation here may read a test pair, because the participant sees the job's error and outcome.
    """
    job = attempt.job
    dataset = attempt.dataset
    solution = dataset.solutions.get(pk=str(job.subject_id))
    challenge = dataset.challenges.get(participants__submissions=solution.pk)
    attempt.report_progress(0.05, "Reading the solution")
    _, key_mapping = read_ids(dataset)
    # The rows are in the order of the download, to which `order=dataset` refers.
    identities = {
        side: pl.DataFrame({"id": compute_pseudonyms(challenge.secret, side, keys), "key": keys}).sort("id")
        for side, keys in key_mapping.by_side.items()
    }
    upload = parse_solution_file(
        files.get_local_path(job.upload_name),
        job.arguments["file"],
        {side: frame["id"] for side, frame in identities.items()},
        SolutionOptions(**job.arguments["options"]),
        partial(_find_erased_pseudonyms, challenge, key_mapping.by_side),
    )
    rankings = upload.rankings.with_columns(
        identities[side]["key"].gather(upload.rankings[side]).alias(side) for side in SIDES
    )
    score = compute_mean_score(compute_source_scores(challenge, rankings.lazy(), PUBLIC))
    with attempt.open_transaction():
        Submission.objects.filter(pk=solution.pk).update(stored_score=score)
    solution.measure = upload.measure
    job.outcome = " ".join(f"{note}." for note in upload.notes)
    with _hide_storage_usage():
        solutions.publish_solution(attempt, solution, rankings)


def _find_erased_pseudonyms(
    challenge: Challenge, keys_by_side: dict[str, pl.Series], side: str, ids: pl.Series
) -> list[str]:
    """Return the values of `ids` that an earlier download may have contained, and that have been erased."""
    keys = keys_by_side[side]
    # Keys are consecutive at import, and each erased identity has at least one tombstone.
    possible_keys = pl.int_range(
        len(keys) + challenge.dataset.tombstones.count(), dtype=pl.UInt32, eager=True
    )
    erased_ids = compute_pseudonyms(
        challenge.secret, side, possible_keys.filter(~possible_keys.is_in(keys.implode()))
    )
    return ids.filter(ids.is_in(erased_ids.implode())).to_list()


def enqueue_rescoring(dataset: Dataset) -> None:
    """Queue the job that updates the public scores of the submissions on `dataset`."""
    jobs.enqueue_job_once(RESCORE_JOB, dataset, "Rescore the submissions")


def _rescore_submissions(attempt: jobs.Attempt) -> None:
    dataset = attempt.dataset
    scores = {}
    for challenge in dataset.challenges.all():
        for solution in dataset.solutions.filter(is_ready=True, submission__participant__challenge=challenge):
            attempt.report_progress(0, "Scoring")
            # The solution or the challenge was deleted, or the revision is stale and the commit will fail.
            with suppress(FileNotFoundError):
                source_scores = compute_source_scores(challenge, scan_rankings(solution), PUBLIC)
                scores[solution.pk] = compute_mean_score(source_scores)
    with attempt.publish_results():
        for id, score in scores.items():
            Submission.objects.filter(pk=id).update(stored_score=score)


def record_deletion(researcher: Researcher, solution: Solution) -> None:
    """Log the deletion of the submitted `solution`. If it was scored, it still counts towards the limits."""
    Submission.objects.filter(solution=solution, solution__is_ready=True).update(is_deleted=True)
    participant = solution.submission.participant
    detail = f"{solution.pk} of {participant}"
    audit.record_event(
        solution.dataset.workspace_id, researcher, "submission.deleted", participant.challenge, detail
    )


SUBMISSION_JOB = jobs.JobType(
    "submit",
    jobs.SHORT_QUEUE,
    _score_submission,
    on_abort=solutions.delete_unpublished_solution,
    cleanup=solutions.delete_unpublished_files,
    is_visible_to_guest=is_own_submission_job,
)
RESCORE_JOB = jobs.JobType(
    "rescore-submissions", jobs.SHORT_QUEUE, _rescore_submissions, is_system=True, must_finish=True
)
