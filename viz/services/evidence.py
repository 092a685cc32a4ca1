"""The evidence of a stored dataset: computed by a job on the first request, then memory-mapped."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np
import polars as pl
from django.utils import timezone
from scipy.sparse import csr_array

from datasets import jobs
from datasets.cache import get_or_load
from datasets.exceptions import DatasetNotReadyError
from datasets.models import Dataset, Job
from datasets.services import loading
from datasets.storage import files, networks
from datasets.truth.history import get_confirmed_pairs
from linkage import InputError
from linkage.dataset import SIDES
from linkage.results.evidence import Evidence, SignalMatrix, SignalVectors
from linkage.results.traits import traits_of
from solutions.services.evaluation import get_evaluation_set, get_split_file_name

# After a job fails, requests report its error for this long before they queue a new one.
RETRY_DELAY = timedelta(minutes=10)
SIGNALS_FILE = "signals.parquet"
SAFE_WORDS_FILE = "printable.parquet"
# The arrays stored for each signal and side: those of a CSR matrix, and the mask of rows with the signal.
ARRAY_NAMES = ("data", "indices", "indptr", "has")


class EvidenceNotReadyError(DatasetNotReadyError):
    """A job is still computing the evidence, and the client should repeat its request."""

    code = "measuring"
    # The request is valid, and a browser would log a 4xx status as an error.
    status = 202


def load_evidence(dataset: Dataset) -> Evidence:
    """Return the evidence of `dataset`, indexed by stored key, or raise EvidenceNotReadyError."""
    adjacency = {side: networks.load_adjacency(dataset, side) for side in SIDES}
    return Evidence(_load_signal_vectors(dataset), adjacency, get_confirmed_pairs(dataset))


def load_non_matches(dataset: Dataset, evidence: Evidence) -> pl.DataFrame:
    """Return the cached similarities of sampled non-matching pairs under the current truth."""
    return _get_or_build_truth_frame(dataset, "non-matches.parquet", evidence.non_matches)


def load_pair_features(dataset: Dataset, split: str) -> pl.DataFrame:
    """Return the cached features of the test pairs of `split`, or raise EvidenceNotReadyError."""

    def compute_features() -> pl.DataFrame:
        evidence = load_evidence(dataset)
        test_pairs = get_evaluation_set(dataset, split).test_pairs
        data, keys = loading.load_dataset(dataset)
        non_matches = load_non_matches(dataset, evidence)
        return traits_of(data, evidence, non_matches, test_pairs, keys.to_positions(test_pairs))

    _require_job_output(MEASURE_JOB, dataset, SIGNALS_FILE)
    return _get_or_build_truth_frame(dataset, get_split_file_name(dataset, split), compute_features)


def load_safe_words(dataset: Dataset) -> set[str]:
    """Return the words of `dataset` that identify no user, or raise EvidenceNotReadyError."""
    return set(files.read_frame(_require_job_output(SAFE_WORDS_JOB, dataset, SAFE_WORDS_FILE))["word"])


def _get_evidence_prefix(dataset: Dataset) -> str:
    source_attributes, target_attributes = (dict(dataset.networks[side]["attributes"]) for side in SIDES)
    # Stored files under "evidence" lack the signal "features", so a dataset that has it uses another prefix.
    suffix = "-with-features" if source_attributes.keys() & target_attributes.keys() else ""
    return f"{dataset.revision_prefix}/evidence{suffix}"


def _get_array_keys(dataset: Dataset, signal: str, side: str) -> list[str]:
    return [f"{_get_evidence_prefix(dataset)}/{signal}-{side}-{name}.npy" for name in ARRAY_NAMES]


def _require_job_output(job_type: jobs.JobType, dataset: Dataset, file_name: str) -> str:
    """Return the storage key of `file_name`, the last file that a job of `job_type` writes.

    If the file does not exist, queue that job unless it is active, and raise EvidenceNotReadyError.
    """
    storage_key = f"{_get_evidence_prefix(dataset)}/{file_name}"
    if files.get_local_path(storage_key).exists():
        return storage_key
    last_job = dataset.jobs.filter(kind=job_type.name).first()
    if last_job and last_job.state == Job.State.FAILED and last_job.created > timezone.now() - RETRY_DELAY:
        raise InputError(f"The evidence could not be measured. {last_job.error}")
    if not (last_job and last_job.is_active):
        jobs.enqueue_job_once(job_type, dataset, "Measure the evidence")
    raise EvidenceNotReadyError(
        "The evidence is being measured, once for this dataset. Try again in a moment."
    )


def _get_or_build_truth_frame(
    dataset: Dataset, file_name: str, build_frame: Callable[[], pl.DataFrame]
) -> pl.DataFrame:
    """Return the frame `file_name` of the current truth version, and delete those of older versions."""
    prefix = _get_evidence_prefix(dataset)
    files.delete_versions_below(f"{prefix}/truth", dataset.truth_version)
    return files.get_or_build_frame(prefix, f"truth/{dataset.truth_version}/{file_name}", build_frame)


def _load_signal_vectors(dataset: Dataset) -> SignalVectors:
    _require_job_output(MEASURE_JOB, dataset, SIGNALS_FILE)
    matrices = {side: get_or_load(_map_signal_matrices, dataset, side) for side in SIDES}
    return {signal: {side: matrices[side][signal] for side in SIDES} for signal in matrices["source"]}


def _map_signal_matrices(dataset: Dataset, side: str) -> dict[str, SignalMatrix]:
    """Return the memory-mapped matrix of each signal on `side`."""
    widths = files.scan_frame(f"{_get_evidence_prefix(dataset)}/{SIGNALS_FILE}").collect()
    matrices = {}
    for signal, width in widths.rows():
        data, indices, indptr, has_signal = map(files.map_array, _get_array_keys(dataset, signal, side))
        vectors = csr_array((data, indices, indptr), (len(has_signal), width))
        matrices[signal] = SignalMatrix(vectors, has_signal)
    return matrices


def _write_signal_matrix(storage_keys: list[str], matrix: SignalMatrix, identity_keys: pl.Series) -> None:
    """Write `matrix` with one row per key, so that erased identities have empty rows."""
    vectors = matrix.vectors
    rows = identity_keys.to_numpy()
    row_lengths = np.zeros(rows[-1] + 2, vectors.indptr.dtype)
    row_lengths[rows + 1] = np.diff(vectors.indptr)
    has_signal = np.zeros(rows[-1] + 1, bool)
    has_signal[rows] = matrix.has_signal
    arrays = (vectors.data, vectors.indices, row_lengths.cumsum(dtype=row_lengths.dtype), has_signal)
    for storage_key, array in zip(storage_keys, arrays, strict=True):
        files.write_array(storage_key, array)


def _store_signal_vectors(attempt: jobs.Attempt) -> None:
    # A lazy import, because it loads numba, which web processes do not need.
    from linkage.measuring import compute_signal_vectors

    dataset = attempt.dataset
    attempt.report_progress(0, "Loading the dataset")
    data, keys = loading.load_dataset(dataset)
    signal_vectors = compute_signal_vectors(data, attempt.report_progress)
    for signal, matrices in signal_vectors.items():
        for side, matrix in matrices.items():
            _write_signal_matrix(_get_array_keys(dataset, signal, side), matrix, keys.by_side[side])
    widths = [(signal, matrices["source"].vectors.shape[1]) for signal, matrices in signal_vectors.items()]
    frame = pl.DataFrame(widths, {"signal": str, "width": int}, orient="row")
    with attempt.publish_results():
        files.write_frame(f"{_get_evidence_prefix(dataset)}/{SIGNALS_FILE}", frame)


def _store_safe_words(attempt: jobs.Attempt) -> None:
    from linkage.signals.text.safe_words import find_safe_words

    attempt.report_progress(0, "Finding the words that name nobody")
    data, _ = loading.load_dataset(attempt.dataset)
    words = find_safe_words(data).to_frame()
    with attempt.publish_results():
        files.write_frame(f"{_get_evidence_prefix(attempt.dataset)}/{SAFE_WORDS_FILE}", words)


MEASURE_JOB = jobs.JobType("measure", jobs.SHORT_QUEUE, _store_signal_vectors, is_system=True)
SAFE_WORDS_JOB = jobs.JobType("sift", jobs.SHORT_QUEUE, _store_safe_words, is_system=True)
