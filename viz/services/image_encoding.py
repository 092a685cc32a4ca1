"""Encoding of an analysis's images, in shards that any worker may claim.

The analysis's own job encodes each shard that no other worker has started, so one worker is sufficient.
The analysis then reads the embeddings from its cache.
"""

import time
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

import polars as pl

from datasets import jobs
from datasets.models import Job
from datasets.storage import files, networks
from linkage.analyses.images import embeddings
from linkage.utils.progress import ProgressCallback, scale_progress
from viz.models import Analysis

if TYPE_CHECKING:
    from linkage.analyses.images.resnet import ResNet

# Each shard's job loads the encoder, so a shard must be large enough to amortise that cost.
MIN_BATCHES_PER_SHARD = 4
MAX_SHARDS = 16
POLL_INTERVAL_SECONDS = 0.2


def encode_images(
    attempt: jobs.Attempt, analysis: Analysis, cache_directories: tuple[Path, ...], progress: ProgressCallback
) -> None:
    """Encode the images of `analysis` that are not in `cache_directories`, and write them to its cache."""
    model = embeddings.load_encoder(analysis.parameters["encoder"], progress)
    delete_shard_jobs(analysis.pk)
    shards = _split_into_shards(_find_uncached_digests(analysis, model, cache_directories))
    with attempt.open_transaction():
        pending_shards = {_enqueue_shard_job(attempt, analysis, shard): shard for shard in shards}
    while pending_shards:
        done_count = len(shards) - len(pending_shards)
        progress(done_count / len(shards), "Encoding pictures")
        # In reverse order, because other workers claim the oldest job first.
        job_id = next((id for id in reversed(pending_shards) if _try_reclaim_shard(id)), None)
        if job_id is None:
            time.sleep(POLL_INTERVAL_SECONDS)
            continue
        shard = pending_shards.pop(job_id)
        is_encoded = Job.objects.filter(pk=job_id, state=Job.State.DONE).exists()
        Job.objects.filter(pk=job_id).delete()
        if not is_encoded:
            shard_progress = scale_progress(
                progress, done_count / len(shards), (done_count + 1) / len(shards)
            )
            _save_embeddings(analysis, model, shard, _encode_shard(analysis, model, shard, shard_progress))
    files.delete_files(_get_shards_prefix(analysis))


def delete_shard_jobs(analysis_id: UUID | None) -> None:
    """Delete the shard jobs of `analysis_id`. A worker stops a running job whose row is deleted."""
    Job.objects.filter(kind=ENCODE_JOB.name, subject_id=analysis_id).delete()


def _find_uncached_digests(
    analysis: Analysis, model: ResNet, cache_directories: tuple[Path, ...]
) -> list[str]:
    """Return the sorted digests of the posted images that have no cached embedding from `model`."""
    side = analysis.parameters["side"]
    posts = networks.scan_table(analysis.dataset, side, "posts")
    images = networks.scan_table(analysis.dataset, side, "pictures")
    digests = images.join(posts, on="image", how="semi").collect()["digest"].to_list()
    # The analysis's own cache contains the embeddings of any interrupted attempt.
    directories = (*cache_directories, files.get_local_directory(analysis.cache_prefix))
    return sorted(set(digests) - set(embeddings.load_cached_vectors(directories, model, digests)["digest"]))


def _split_into_shards(digests: list[str]) -> list[list[str]]:
    """Split `digests` at batch boundaries, so that the batches equal those of an unsharded run."""
    batches_per_shard = max(MIN_BATCHES_PER_SHARD, ceil(len(digests) / embeddings.BATCH_SIZE / MAX_SHARDS))
    shard_size = embeddings.BATCH_SIZE * batches_per_shard
    return [digests[start : start + shard_size] for start in range(0, len(digests), shard_size)]


def _get_shards_prefix(analysis: Analysis) -> str:
    return f"{analysis.storage_prefix}/shares"


def _get_shard_key(analysis: Analysis, job: Job) -> str:
    return f"{_get_shards_prefix(analysis)}/{job.pk}.parquet"


def _enqueue_shard_job(attempt: jobs.Attempt, analysis: Analysis, shard: list[str]) -> UUID:
    title = f"Encode {len(shard):,} pictures"
    job = jobs.enqueue_job(ENCODE_JOB, attempt.dataset, title, analysis.created_by)
    Job.objects.filter(pk=job.pk).update(subject_id=analysis.pk)
    # The digests go in a file of this revision, not in the job's row, so that an erasure deletes them.
    files.write_frame(_get_shard_key(analysis, job), pl.DataFrame({"digest": shard}))
    return job.pk


def _try_reclaim_shard(job_id: UUID) -> bool:
    """Cancel the job `job_id` if it is queued, and return whether no other worker runs or can claim it."""
    Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(state=Job.State.CANCELLED, tidied=True)
    return not Job.objects.filter(pk=job_id, state__in=Job.ACTIVE).exists()


def _encode_shard(
    analysis: Analysis, model: ResNet, shard: list[str], progress: ProgressCallback
) -> pl.DataFrame:
    paths = networks.get_image_paths(analysis.dataset, {digest: digest for digest in shard})
    return embeddings.encode_files(model, paths, progress)


def _save_embeddings(analysis: Analysis, model: ResNet, shard: list[str], vectors: pl.DataFrame) -> None:
    files.write_frame(f"{analysis.cache_prefix}/{embeddings.get_cache_filename(model, shard)}", vectors)


def _run_shard_job(attempt: jobs.Attempt) -> None:
    analysis = attempt.dataset.analyses.get(pk=str(attempt.job.subject_id))
    shard_key = _get_shard_key(analysis, attempt.job)
    if not files.file_exists(shard_key):
        # An erasure replaced the revision. The analysis restarts, and queues new shards.
        attempt.mark_done()
        return
    shard = files.scan_frame(shard_key).collect()["digest"].to_list()
    model = embeddings.load_encoder(analysis.parameters["encoder"], attempt.report_progress)
    vectors = _encode_shard(analysis, model, shard, attempt.report_progress)
    with attempt.publish_results():
        _save_embeddings(analysis, model, shard, vectors)


ENCODE_JOB = jobs.JobType("encode", jobs.LONG_QUEUE, _run_shard_job)
