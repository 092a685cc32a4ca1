"""The files of an analysis: the links that it retains, their copying to a new revision, and their cleanup."""

import polars as pl
from django.db import transaction

from accounts.models import Workspace
from datasets.models import Dataset, Job
from datasets.services.erasure import exclude_erased_pairs
from datasets.signals import ErasedKeys, RevisionReason
from datasets.storage import files
from datasets.truth.history import get_truth
from linkage import InputError
from linkage.analyses.links import get_solution_links
from solutions.services.evaluation import get_evaluation_set, scan_rankings
from viz.models import Analysis


def get_or_store_links(analysis: Analysis) -> pl.DataFrame:
    """Return the keys of the pairs that the solution of `analysis` links, storing them on first use."""
    if files.file_exists(analysis.links_name):
        return files.read_frame(analysis.links_name)
    solution = analysis.dataset.solutions.filter(pk=str(analysis.solution)).first()
    if not solution:
        raise InputError(f"Solution {analysis.solution}, whose links this analysis uses, has been deleted.")
    training = get_evaluation_set(analysis.dataset, solution.trained_on).training
    links = get_solution_links(scan_rankings(solution), training, get_truth(analysis.dataset))
    files.write_frame(analysis.links_name, links)
    return links


def get_retained_sizes(analysis: Analysis) -> dict[str, int]:
    """Return the size of each stored file that `analysis` needs in its current state, by storage name."""
    prefixes = [analysis.results_prefix] if analysis.is_ready else []
    if analysis.is_ready and not analysis.is_stale:
        prefixes.append(analysis.cache_prefix)
    return {
        name: info.size
        for name, info in files.list_files(analysis.storage_prefix).items()
        if name == analysis.links_name or name.rpartition("/")[0] in prefixes
    }


def copy_analyses(
    dataset: Dataset, next_revision: Dataset, erased_keys: ErasedKeys, reason: RevisionReason
) -> None:
    """Copy the links of the analyses of `dataset` to `next_revision`, without `erased_keys`.

    Results are copied too, except for an erasure: an erased identity affects topics and others' rows.
    A repeated call applies only the changes since the previous call.
    """
    pending_names = set(files.list_files(f"{next_revision.revision_prefix}/analyses"))
    for analysis in dataset.analyses.all():
        analysis.invalidate_results(reason)
        for name in get_retained_sizes(analysis):
            next_name = next_revision.revision_prefix + name.removeprefix(dataset.revision_prefix)
            if next_name in pending_names:
                pending_names.remove(next_name)
                continue
            try:
                if name == analysis.links_name:
                    links = files.read_frame(name)
                    files.write_frame(next_name, links.filter(exclude_erased_pairs(erased_keys)))
                else:
                    files.upload_files({next_name: files.get_local_path(name)})
            except FileNotFoundError:
                # The analysis was deleted or rerun concurrently, which the call under the lock accounts for.
                break
    files.delete_files(*pending_names)


@transaction.atomic
def delete_obsolete_files(job: Job) -> None:
    """Delete the partial or replaced files of the analysis of `job`, unless one of its jobs is active."""
    # While these locks are held, no job of the dataset can start and its revision cannot change.
    Workspace.objects.select_for_update(no_key=True).filter(pk=job.workspace_id).first()
    dataset = Dataset.objects.select_for_update(no_key=True, of=["self"]).filter(jobs=job).first()
    active_jobs = Job.objects.filter(kind=job.kind, subject_id=job.subject_id, state__in=Job.ACTIVE)
    if not dataset or active_jobs.exists():
        return
    if analysis := dataset.analyses.filter(pk=str(job.subject_id)).first():
        stored_names = files.list_files(analysis.storage_prefix).keys()
        files.delete_files(*(stored_names - get_retained_sizes(analysis).keys()))
    else:
        files.delete_files(Analysis(pk=job.subject_id, dataset=dataset).storage_prefix)
