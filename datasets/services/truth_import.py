"""Import an uploaded table of pairs into a dataset's ground truth."""

from functools import partial
from typing import Any

import polars as pl
from django.core.files import File

from accounts.models import Researcher
from datasets import jobs
from datasets.models import Dataset, Job
from datasets.services.redaction import MentionRemover
from datasets.storage import files
from datasets.storage.identities import read_ids
from datasets.tombstones import Tombstones, find_erased_ids
from datasets.truth.changes import apply_decisions, describe_version
from datasets.truth.history import DECISION_SCHEMA, get_truth
from linkage import InputError
from linkage.dataset import SIDES, conform_to_schema
from linkage.io.datasets.pairs import read_pair_file, read_pairs
from linkage.io.ids import PAIR_SIDES, drop_erased_rows
from linkage.io.report import ReportBuilder


def upload_truth(researcher: Researcher, dataset: Dataset, file: File[Any], replace: bool = False) -> Job:
    """Queue the job that imports the pairs in `file`. With `replace`, it removes all other pairs."""

    def prepare_job(job: Job) -> None:
        job.dataset = dataset.lock_row()
        job.title = "Import pairs into the truth"
        job.arguments["replace"] = replace

    return jobs.submit_job(IMPORT_TRUTH_JOB, dataset.workspace, researcher, prepare_job, file)


def _import_truth(attempt: jobs.Attempt) -> None:
    job = attempt.job
    attempt.report_progress(0.1, "Reading the pairs")
    decisions, notes = _read_decisions(job, attempt.dataset)
    with attempt.publish_results() as dataset:
        if job.arguments["replace"]:
            # These rows have a null status, which removes the pair.
            unlisted_pairs = get_truth(dataset).join(decisions, on=SIDES, how="anti").select(SIDES)
            decisions = pl.concat([decisions, conform_to_schema(unlisted_pairs, DECISION_SCHEMA)])
        summary = "Replaced from a file" if job.arguments["replace"] else "Imported from a file"
        version = apply_decisions(job.created_by, dataset, decisions, summary)
        job.outcome = " ".join([describe_version(version), *notes])


def _read_decisions(job: Job, dataset: Dataset) -> tuple[pl.DataFrame, list[str]]:
    """Return the upload of `job` in DECISION_SCHEMA, and the notes on how it was read."""
    table = read_pair_file(files.get_local_path(job.upload_name), job.arguments["file"])
    if table.frame.is_empty():
        raise InputError("there are no rows under the header.", table.file)
    ids, key_mapping = read_ids(dataset)
    row_count = table.frame.height
    table = drop_erased_rows(table, PAIR_SIDES, ids, partial(find_erased_ids, dataset), ReportBuilder())
    report = ReportBuilder()
    pairs = key_mapping.from_positions(read_pairs(table, ids, report))
    decisions = conform_to_schema(pairs, DECISION_SCHEMA).with_columns(pl.col("origin").fill_null("import"))
    remover = MentionRemover(dataset, Tombstones(dataset))
    decisions = decisions.with_columns(
        remover.redact_column(decisions[name]) for name in ("reason", "origin")
    )
    notes = [f"{note}." for note in report.notes]
    if erased_count := row_count - table.frame.height:
        notes.append(f"Rows left out, since they name an erased identity: {erased_count:,}.")
    if "split" in table:
        notes.append("The column 'split' was not read, since a split never changes.")
    return decisions, notes


IMPORT_TRUTH_JOB = jobs.JobType("import-truth", jobs.SHORT_QUEUE, _import_truth)
