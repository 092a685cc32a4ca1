"""The life cycle of a solution: creation from an upload or a method, publication and deletion."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl
from django.core.files import File
from django.db import transaction
from django.db.models import F

import linkage
from accounts.models import Researcher
from accounts.services import audit
from datasets import jobs
from datasets.models import Dataset, Job
from datasets.services import loading
from datasets.signals import deletion_requested
from datasets.storage import files
from datasets.storage.identities import read_ids
from datasets.tombstones import Tombstones, find_erased_ids
from datasets.truth.splits import parse_confirmed_version, read_known_truth
from linkage.dataset import ALL_CONFIRMED, TRUTH_SCHEMA, conform_to_schema
from linkage.io.ids import find_no_erased_ids
from linkage.io.options import SolutionOptions
from linkage.io.report import redact_report, serialize_report
from linkage.io.solutions.reader import parse_solution_file
from linkage.methods.method import Parameters
from linkage.methods.registry import get_method
from linkage.results.links import extract_calibration_details
from linkage.training_record import TrainingRecord
from linkage.utils.memory import reset_peak_rss
from linkage.utils.progress import scale_progress
from solutions.models import Solution
from solutions.selectors import get_dataset_stats, get_evaluation_splits, resolve_training_split
from solutions.services.evaluation import build_evaluation, enqueue_rescoring, save_evaluations
from solutions.services.training import VERIFIED_KEY, find_original_record, resolve_recorded_split

# The max_length of Solution.variant.
MAX_VARIANT_LENGTH = 200


def add_solution(
    researcher: Researcher,
    dataset: Dataset,
    *,
    split: str | None = None,
    file: File[Any] | None = None,
    training: TrainingRecord | None = None,
    request_digest: str = "",
    **fields: Any,
) -> Job:
    """Create an unpublished solution, and submit the job that scores `file` or runs a method.

    `fields` are fields of Solution or of SolutionOptions. Exactly one of `file` and `method` is required.
    `training` is the record of `file`. It selects the split if `split` is omitted, and is checked against it.
    """
    options = {name: fields.pop(name) for name in asdict(SolutionOptions()) if name in fields}
    if not dataset.networks["target"]["identities"]:
        raise linkage.InputError("The dataset has only one network, so there is nothing to link.")
    if training and not file:
        raise linkage.InputError("training is the record of an uploaded file, but file is missing.")
    if training:
        split = resolve_recorded_split(dataset, training, split)
    trained_on = resolve_training_split(dataset, split)
    solution = Solution(dataset=dataset, created_by=researcher, trained_on=trained_on, **fields)
    if bool(file) == bool(solution.method):
        raise linkage.InputError(f"Provide either a file or a method, got {'both' if file else 'neither'}.")
    if solution.method:
        _configure_method_run(solution)
    if training and not training.is_empty:
        solution.run |= {VERIFIED_KEY: True, "details": extract_calibration_details(training.details)}

    def prepare_job(job: Job) -> None:
        job.dataset = dataset.lock_row()
        job.subject_id = solution.pk
        job.title = f"{'Score' if file else 'Run'} {solution.name}"
        job.arguments["options"] = options
        solution.save()

    job_type = SCORE_JOB if file else LINK_JOB
    return jobs.submit_job(job_type, dataset.workspace, researcher, prepare_job, file, request_digest)


def _configure_method_run(solution: Solution) -> None:
    """Validate the method and parameters of `solution`, and set the fields that derive from them."""
    method = get_method(solution.method)
    parameters = method.parameters.from_mapping(solution.parameters)
    method.check_requirements(get_dataset_stats(solution.dataset, solution.trained_on), parameters)
    solution.parameters = asdict(parameters)
    solution.seed = parameters.seed
    solution.method_name = solution.method_name or method.title
    solution.variant = solution.variant or _format_variant(parameters)


def _format_variant(parameters: Parameters) -> str:
    """Return the non-default `parameters` other than the seed, so that such runs are averaged separately."""
    defaults = asdict(replace(type(parameters)(), seed=parameters.seed))
    overrides = [f"{name}={value}" for name, value in asdict(parameters).items() if value != defaults[name]]
    return ", ".join(overrides)[:MAX_VARIANT_LENGTH]


def _score_upload(attempt: jobs.Attempt) -> None:
    """Parse the uploaded file of the job's solution, and publish the solution."""
    job = attempt.job
    dataset = attempt.dataset
    solution = dataset.solutions.get(pk=str(job.subject_id))
    attempt.report_progress(0.05, "Reading the solution")
    ids, keys = read_ids(dataset)
    options = SolutionOptions(**job.arguments.get("options", {}))
    find_erased = partial(find_erased_ids, dataset) if dataset.tombstones.exists() else find_no_erased_ids
    path = files.get_local_path(job.upload_name)
    upload = parse_solution_file(path, job.arguments["file"], ids, options, find_erased)
    solution.measure = upload.measure
    report = redact_report(serialize_report(upload.reading, upload.notes))
    solution.report = Tombstones(dataset).redact_json(report)
    job.outcome = " ".join(f"{note}." for note in upload.notes)
    rankings = keys.from_positions(upload.rankings)
    training = upload.training or find_original_record(solution, rankings)
    if training and not training.is_empty:
        if not parse_confirmed_version(solution.trained_on):
            resolve_recorded_split(dataset, training, solution.trained_on)
        solution.run |= {VERIFIED_KEY: True}
    publish_solution(attempt, solution, rankings)


def _run_method(attempt: jobs.Attempt) -> None:
    """Run the linkage method of the job's solution, and publish the solution."""
    solution = attempt.dataset.solutions.get(pk=str(attempt.job.subject_id))
    attempt.report_progress(0, "Loading the dataset")
    reset_peak_rss()
    data, keys = loading.load_dataset(attempt.dataset, get_method(solution.method).profiles_only)
    progress = scale_progress(attempt.report_progress, 0.05, 0.85)
    split = solution.trained_on
    if version := parse_confirmed_version(split):
        # The truth as of the request, which is what `trained_on` names.
        truth = keys.to_positions(read_known_truth(attempt.dataset, version))
        data = replace(data, truth=conform_to_schema(truth, TRUTH_SCHEMA), splits={})
        split = ALL_CONFIRMED
    result = linkage.link(data, solution.method, split, progress, **solution.parameters)
    attempt.job.outcome = " ".join(f"{note}." for note in result.notes)
    solution.run = {
        field: getattr(result.run, field) for field in ("version", "seconds", "peak_bytes", "details")
    }
    publish_solution(attempt, solution, keys.from_positions(result.rankings))


def publish_solution(attempt: jobs.Attempt, solution: Solution, rankings: pl.DataFrame) -> None:
    """Store and evaluate `rankings`, then commit the solution, its metrics and the job's end atomically."""
    attempt.report_progress(0.85, "Storing the candidates")
    if not rankings["source"].is_sorted():
        rankings = rankings.sort("source", maintain_order=True)
    files.write_frame(solution.get_rankings_key(), rankings)
    attempt.report_progress(0.95, "Scoring")
    evaluations = [build_evaluation(solution, split) for split in get_evaluation_splits(solution)]
    solution.is_ready = True
    solution.rows = rankings.height
    solution.stored_bytes = files.get_total_size(solution.get_storage_prefix())
    with attempt.publish_results(solution.stored_bytes) as dataset:
        # Only these fields, because the solution may have been renamed while the job ran.
        solution.save(update_fields=["is_ready", "rows", "stored_bytes", "measure", "run", "report"])
        save_evaluations(evaluations)
        if evaluations[0].is_stale(dataset):
            enqueue_rescoring(dataset)


def delete_solution(researcher: Researcher, solution: Solution) -> None:
    """Cancel the jobs of `solution`, delete its row and files, and redact its name in jobs and the log."""
    deletion_requested.send(Solution, instance=solution, researcher=researcher)
    for job in solution.dataset.jobs.filter(subject_id=solution.pk):
        jobs.cancel_job(job)
    with transaction.atomic():
        dataset = solution.dataset.lock_row()
        # Read again under the lock: the job may have published or deleted the solution in the meantime.
        for row in dataset.solutions.filter(pk=solution.pk):
            Dataset.objects.filter(pk=dataset.pk).update(stored_bytes=F("stored_bytes") - row.stored_bytes)
            row.delete()
        dataset.jobs.filter(subject_id=solution.pk).update(title="A deleted solution", request_digest="")
        audit.record_event(dataset.workspace_id, researcher, "solution.deleted", solution)
        audit.redact_subjects([solution.pk])
        transaction.on_commit(lambda: files.delete_files(solution.get_storage_prefix(dataset)))


def delete_unpublished_solution(job: Job) -> None:
    """Delete the solution row of a failed or cancelled `job`."""
    Solution.objects.filter(pk=str(job.subject_id)).delete()


def delete_unpublished_files(job: Job) -> None:
    """Delete the files that a failed or cancelled `job` wrote for its solution."""
    for dataset in Dataset.objects.filter(jobs=job):
        files.delete_files(Solution(pk=job.subject_id).get_storage_prefix(dataset))


SCORE_JOB = jobs.JobType(
    "score",
    jobs.SHORT_QUEUE,
    _score_upload,
    on_abort=delete_unpublished_solution,
    cleanup=delete_unpublished_files,
)
LINK_JOB = jobs.JobType(
    "link",
    jobs.LONG_QUEUE,
    _run_method,
    on_abort=delete_unpublished_solution,
    cleanup=delete_unpublished_files,
)
