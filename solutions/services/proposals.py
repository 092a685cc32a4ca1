"""Proposal of a solution's most confident pairs, or of its most uncertain ones, for the truth."""

import polars as pl

from accounts.models import Researcher
from datasets import jobs
from datasets.models import Job
from datasets.truth.changes import describe_version, propose_pairs
from datasets.truth.splits import read_known_truth
from linkage.results.candidates import find_mutual_best_pairs
from linkage.results.evaluation_set import QUEUE_ORIGIN
from linkage.results.review import select_review_pairs
from solutions.models import Solution
from solutions.services.evaluation import scan_rankings


def propose_from_solution(researcher: Researcher, solution: Solution, max_pairs: int) -> Job:
    """Submit a job that proposes up to `max_pairs` new mutual best pairs of `solution` for the truth."""

    def prepare_job(job: Job) -> None:
        job.dataset = solution.dataset.lock_row()
        job.title = "Propose a solution's most confident pairs"
        job.arguments = {"solution": str(solution.pk), "most": max_pairs}

    return jobs.submit_job(PROPOSE_FROM_SOLUTION_JOB, solution.dataset.workspace, researcher, prepare_job)


def _propose_mutual_best_pairs(attempt: jobs.Attempt) -> None:
    job = attempt.job
    attempt.report_progress(0.1, "Looking for pairs that rank each other first")
    solution = attempt.dataset.solutions.get(pk=job.arguments["solution"])
    known_pairs = read_known_truth(attempt.dataset)
    pairs = find_mutual_best_pairs(scan_rankings(solution), known_pairs).head(job.arguments["most"])
    pairs = pairs.with_columns(
        origin=pl.lit("solution"),
        origin_id=pl.lit(str(solution.pk)),
        reason=pl.lit("Each is the other's sole best candidate."),
    )
    with attempt.publish_results() as dataset:
        version = propose_pairs(job.created_by, dataset, pairs, "Proposed from a solution")
        job.outcome = describe_version(version)


def queue_uncertain_pairs(researcher: Researcher, solution: Solution, size: int) -> Job:
    """Submit a job that proposes up to `size` of the pairs that `solution` is least sure of."""

    def prepare_job(job: Job) -> None:
        job.dataset = solution.dataset.lock_row()
        job.title = "Queue a solution's uncertain pairs"
        job.arguments = {"solution": str(solution.pk), "size": size}

    return jobs.submit_job(QUEUE_UNCERTAIN_JOB, solution.dataset.workspace, researcher, prepare_job)


def _propose_uncertain_pairs(attempt: jobs.Attempt) -> None:
    job = attempt.job
    attempt.report_progress(0.1, "Selecting uncertain pairs")
    solution = attempt.dataset.solutions.get(pk=job.arguments["solution"])
    pairs = select_review_pairs(
        scan_rankings(solution),
        read_known_truth(attempt.dataset),
        job.arguments["size"],
        is_calibrated=bool(solution.is_calibrated),
        seed=attempt.dataset.truth_version,
    )
    pairs = pairs.with_columns(
        origin=pl.lit(QUEUE_ORIGIN),
        origin_id=pl.lit(str(solution.pk)),
        reason=pl.format("Selected for review: {}.", "case"),
    )
    with attempt.publish_results() as dataset:
        job.outcome = describe_version(propose_pairs(job.created_by, dataset, pairs, "Queued for review"))


QUEUE_UNCERTAIN_JOB = jobs.JobType("queue-uncertain", jobs.SHORT_QUEUE, _propose_uncertain_pairs)
PROPOSE_FROM_SOLUTION_JOB = jobs.JobType(
    "propose-from-solution", jobs.SHORT_QUEUE, _propose_mutual_best_pairs
)
