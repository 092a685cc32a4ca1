"""Propose pairs from profiles that mention an account on the other network."""

import polars as pl

import linkage
from accounts.models import Researcher
from datasets import jobs
from datasets.models import Dataset, Job
from datasets.storage.identities import KeyMapping, read_profiles
from datasets.truth.changes import describe_version, propose_pairs
from linkage.dataset import SIDES
from linkage.signals.mentions import find_mentioned_pairs


def propose_from_bios(researcher: Researcher, dataset: Dataset) -> Job:
    """Queue the job that adds the pairs mentioned in the bios of `dataset` to its truth, as proposals."""

    def prepare_job(job: Job) -> None:
        job.dataset = dataset.lock_row()
        job.title = "Propose pairs from bios"

    return jobs.submit_job(PROPOSE_FROM_BIOS_JOB, dataset.workspace, researcher, prepare_job)


def _propose_mentioned_pairs(attempt: jobs.Attempt) -> None:
    attempt.report_progress(0.1, "Reading the bios")
    networks = []
    keys = {}
    for side in SIDES:
        profiles, keys[side] = read_profiles(attempt.dataset, side)
        metadata = attempt.dataset.networks[side]
        profile_urls = tuple(metadata["profile_urls"])
        networks.append(linkage.Network(metadata["name"], profiles, profile_urls=profile_urls))
    positions = find_mentioned_pairs(*networks)
    pairs = KeyMapping(keys).from_positions(positions).with_columns(origin=pl.lit("bio"))
    with attempt.publish_results() as dataset:
        version = propose_pairs(attempt.job.created_by, dataset, pairs, "Proposed from bios")
        attempt.job.outcome = (
            f"Pairs in which one profile names the other: {pairs.height:,}. {describe_version(version)}"
        )


PROPOSE_FROM_BIOS_JOB = jobs.JobType("propose-from-bios", jobs.SHORT_QUEUE, _propose_mentioned_pairs)
