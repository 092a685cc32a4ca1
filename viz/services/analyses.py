"""The life cycle of an analysis: submission, execution, rerun after a revision swap, and deletion."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import F

from accounts.models import Researcher
from accounts.services import audit
from datasets import jobs
from datasets.models import Dataset, Job
from datasets.quotas import check_queue_capacity
from datasets.services import loading
from datasets.signals import RevisionReason
from datasets.storage import files
from linkage.analyses import analyse, get_analysis
from linkage.analyses.base import AnalysisCache
from linkage.analyses.images.parameters import MODELS
from linkage.utils.progress import scale_progress
from solutions.models import Solution
from viz.models import Analysis
from viz.selectors import get_signal_counts
from viz.services.analysis_files import delete_obsolete_files, get_or_store_links, get_retained_sizes
from viz.services.analysis_results import save_analysis_results
from viz.services.image_encoding import delete_shard_jobs, encode_images


def start_analysis(
    researcher: Researcher,
    dataset: Dataset,
    kind: str,
    parameters: dict[str, Any] | None = None,
    solution: Solution | None = None,
    request_digest: str = "",
) -> Job:
    """Submit a job that runs the analysis type `kind`, on the links of `solution` if one is provided."""
    analysis_type = get_analysis(kind)
    validated_parameters = analysis_type.parameters.from_mapping(parameters or {})
    analysis_type.check_requirements(
        get_signal_counts(dataset), validated_parameters, has_solution=solution is not None
    )
    analysis = Analysis(
        dataset=dataset,
        created_by=researcher,
        kind=kind,
        parameters=asdict(validated_parameters),
        solution=solution.pk if solution else None,
    )

    def prepare_job(job: Job) -> None:
        job.dataset = dataset.lock_row()
        job.subject_id = analysis.pk
        job.title = analysis_type.title
        analysis.save()

    return jobs.submit_job(
        ANALYSE_JOB, dataset.workspace, researcher, prepare_job, request_digest=request_digest
    )


def rerun_analyses(dataset: Dataset, reason: RevisionReason) -> None:
    """Mark the published analyses of the locked `dataset` as stale after a revision swap, and queue them."""
    for analysis in dataset.analyses.exclude(truth_version=None):
        analysis.invalidate_results(reason)
        retained_bytes = sum(get_retained_sizes(analysis).values())
        _release_storage(analysis, analysis.stored_bytes - retained_bytes)
        analysis.stored_bytes = retained_bytes
        analysis.save(update_fields=["is_ready", "is_stale", "rerun_reason", "stored_bytes"])
        _enqueue_rerun(analysis, analysis.created_by)


@transaction.atomic
def rerun_analysis(researcher: Researcher, analysis: Analysis) -> Job:
    """Queue `analysis` again, as after a failed or cancelled rerun, and return its job."""
    check_queue_capacity(analysis.dataset.workspace.lock())
    analysis = analysis.dataset.lock_row().analyses.get(pk=analysis.pk)
    if not analysis.is_stale:
        analysis.rerun_reason = Analysis.RerunReason.REQUEST
    return _enqueue_rerun(analysis, researcher)


def _enqueue_rerun(analysis: Analysis, researcher: Researcher | None) -> Job:
    own_jobs = analysis.dataset.jobs.filter(kind=ANALYSE_JOB.name, subject_id=analysis.pk)
    # An active job restarts by itself on a new revision.
    if active_job := own_jobs.filter(state__in=Job.ACTIVE).first():
        return active_job
    # The new job supersedes the errors of earlier ones.
    own_jobs.filter(state=Job.State.FAILED, tidied=True).delete()
    title = f"{analysis}, again after {analysis.get_rerun_reason_display()}"
    job = jobs.enqueue_job(ANALYSE_JOB, analysis.dataset, title, researcher)
    job.subject_id = analysis.pk
    job.save(update_fields=["subject_id"])
    return job


def delete_analysis(researcher: Researcher, analysis: Analysis) -> None:
    """Cancel the jobs of `analysis`, and delete its row and its files."""
    for job in analysis.dataset.jobs.filter(subject_id=analysis.pk):
        jobs.cancel_job(job)
    with transaction.atomic():
        dataset = analysis.dataset.lock_row()
        # The storage prefix must be that of the locked revision.
        analysis.dataset = dataset
        for row in dataset.analyses.filter(pk=analysis.pk):
            _release_storage(row, row.stored_bytes)
            row.delete()
        dataset.jobs.filter(subject_id=analysis.pk).update(request_digest="")
        audit.record_event(dataset.workspace_id, researcher, "analysis.deleted", analysis)
    files.delete_files(analysis.storage_prefix)


def _release_storage(analysis: Analysis, byte_count: int) -> None:
    Dataset.objects.filter(pk=analysis.dataset_id).update(stored_bytes=F("stored_bytes") - byte_count)


def _run_analysis(attempt: jobs.Attempt) -> None:
    analysis = attempt.dataset.analyses.get(pk=str(attempt.job.subject_id))
    attempt.report_progress(0, "Loading the dataset")
    data, keys = loading.load_dataset(attempt.dataset)
    links = keys.to_positions(get_or_store_links(analysis)) if analysis.solution else None
    cache = None
    start_fraction = 0.05
    if analysis.parameters.get("encoder") in MODELS:
        start_fraction = 0.6
        cache_directories = _get_shared_cache_directories(analysis)
        encoding_progress = scale_progress(attempt.report_progress, 0.05, start_fraction)
        encode_images(attempt, analysis, cache_directories, encoding_progress)
        cache = AnalysisCache(cache_directories, files.get_local_directory(analysis.cache_prefix))
    progress = scale_progress(attempt.report_progress, start_fraction, 0.95)
    findings = analyse(data, analysis.kind, links, progress, cache, **analysis.parameters)
    attempt.report_progress(0.95, "Storing the findings")
    if analysis.truth_version is not None:
        analysis.rerun_count += 1
        if not analysis.is_stale:
            analysis.rerun_reason = Analysis.RerunReason.REQUEST
    save_analysis_results(analysis, findings, keys)
    analysis.is_ready = True
    analysis.is_stale = False
    analysis.truth_version = attempt.dataset.truth_version
    added_bytes = sum(get_retained_sizes(analysis).values()) - analysis.stored_bytes
    analysis.stored_bytes += added_bytes
    with attempt.publish_results(max(added_bytes, 0)):
        _release_storage(analysis, max(-added_bytes, 0))
        analysis.save(
            update_fields=[
                "is_ready",
                "is_stale",
                "rerun_count",
                "rerun_reason",
                "truth_version",
                "stored_bytes",
            ]
        )


def _get_shared_cache_directories(analysis: Analysis) -> tuple[Path, ...]:
    """Return the embedding caches of the workspace's other analyses that use the same encoder.

    Each cache is stored with the run that wrote it, so it is counted, deleted and erased with that run.
    """
    analyses = Analysis.objects.filter(
        dataset__workspace=analysis.dataset.workspace_id, parameters__encoder=analysis.parameters["encoder"]
    )
    other_analyses = analyses.exclude(pk=analysis.pk).select_related("dataset")
    return tuple(files.get_local_directory(row.cache_prefix) for row in other_analyses)


def _delete_unpublished_analysis(job: Job) -> None:
    delete_shard_jobs(job.subject_id)
    # An aborted rerun leaves its analysis stale.
    Analysis.objects.filter(pk=str(job.subject_id), truth_version=None).delete()


ANALYSE_JOB = jobs.JobType(
    "analyse",
    jobs.LONG_QUEUE,
    _run_analysis,
    after_attempt=delete_obsolete_files,
    on_abort=_delete_unpublished_analysis,
)
