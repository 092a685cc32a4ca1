"""Execute the built-in methods of an experiment on a server's workers."""

import time
from argparse import Namespace
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from linkage import InputError, read_solution, write_dataset
from linkage.dataset import NO_SPLIT
from linkage.experiments.cache import Measurement, RunCache, RunError, UnsuitableError
from linkage.experiments.grids import format_parameters
from linkage.experiments.inputs import NO_NOISE
from linkage.experiments.planning import Run, Trial
from linkage.experiments.processes import Outcome, execute_locally
from linkage.io.archives import write_reproducible_zip
from linkage.methods.registry import get_method
from linkage.results.runs import PEAK_MB, SECONDS, get_costs
from linkage.utils.progress import ignore_progress
from linky.cli.connection import create_client, resolve_id

MAX_ACTIVE_JOBS = 64
POLL_INTERVAL = 0.3
_MAX_NAME_LENGTH = 200


class _Upload(NamedTuple):
    """Identifies one dataset on the server. Each noisy copy of a dataset is a separate one."""

    dataset_name: str
    noise_description: str


class RemoteExecutor:
    """Submits the trials of `runs` to the server in `arguments`, and downloads their solutions.

    Requests are idempotent, so a rerun finds the datasets and the jobs of an interrupted one.
    """

    def __init__(self, arguments: Namespace, runs: Sequence[Run]) -> None:
        self._client = create_client(arguments)
        self._workspace_id = arguments.workspace and resolve_id(
            self._client, "workspace", arguments.workspace
        )
        self._dataset_ids: dict[_Upload, str] = {}
        # An upload has the splits of all runs, so its content does not depend on what is cached.
        self._trials_by_upload = defaultdict(list)
        for run in filter(lambda run: run.location, runs):
            for trial in run.initial_trials:
                with suppress(UnsuitableError):
                    trial.check_suitability()
                    self._trials_by_upload[_get_upload(trial)].append(trial)

    def execute_trials(self, trials: Sequence[Trial], cache: RunCache) -> Iterator[Outcome]:
        """Execute `trials`. Commands and plug-ins run on this machine, while the server's jobs run."""
        unsubmitted = deque(trial for trial in trials if trial.run.location)
        local_outcomes = execute_locally([trial for trial in trials if not trial.run.location], cache)
        active: dict[Trial, dict[str, str]] = {}
        while unsubmitted or active:
            while unsubmitted and len(active) < MAX_ACTIVE_JOBS:
                trial = unsubmitted.popleft()
                active[trial] = self._submit_trial(trial)
            if outcome := next(local_outcomes, None):
                yield outcome
            else:
                time.sleep(POLL_INTERVAL)
            for trial, response in list(active.items()):
                job = self._client.get(f"jobs/{response['job']}/")
                if job["state"] == "queued":
                    # A workspace's jobs start in order, so the later ones need no request.
                    break
                if job["state"] == "done":
                    self._download_solution(trial, active.pop(trial)["id"], cache)
                    yield trial, None
                elif job["state"] != "running":
                    del active[trial]
                    yield trial, RunError(job["error"] or "The job was cancelled.")
        yield from local_outcomes

    def _submit_trial(self, trial: Trial) -> Any:
        upload = _get_upload(trial)
        if upload not in self._dataset_ids:
            self._dataset_ids[upload] = self._upload_dataset(upload)
        variant = trial.run.variant
        description = format_parameters(trial.candidate) if trial.is_validation else variant.description
        body = {
            "name": variant.label[:_MAX_NAME_LENGTH],
            "method_name": variant.name[:_MAX_NAME_LENGTH],
            "variant": description[:_MAX_NAME_LENGTH],
            "method": variant.implementation,
            "parameters": trial.parameters,
            "split": trial.split_name,
        }
        return self._client.post_once(f"datasets/{self._dataset_ids[upload]}/solutions/", body, trial.key)

    def _upload_dataset(self, upload: _Upload) -> str:
        trials = self._trials_by_upload[upload]
        splits = {
            split.name: split
            for trial in trials
            for is_validation in (False, trial.is_validation)
            if (split := trial.run.condition.get_split(is_validation)).name != NO_SPLIT
        }
        name = f"{upload.dataset_name} {upload.noise_description}".strip()[:_MAX_NAME_LENGTH]
        with TemporaryDirectory(prefix="linky-") as temp_directory:
            directory = Path(temp_directory, "dataset")
            archive_path = Path(temp_directory, "dataset.zip")
            write_dataset(replace(trials[0].build_dataset(), splits=splits), directory, "parquet")
            write_reproducible_zip(directory, archive_path)
            fields = {"name": name, "workspace": self._workspace_id}
            response = self._client.upload_file("datasets/", fields, archive_path, "linky experiment")
        self._client.wait_for_job(response["job"], ignore_progress)
        return str(response["id"])

    def _download_solution(self, trial: Trial, solution_id: str, cache: RunCache) -> None:
        run = self._client.get(f"solutions/{solution_id}/")["run"]
        if run["version"] != (version := get_method(str(trial.run.variant.implementation)).version):
            raise InputError(
                f"The server has version {run['version']} of {trial.run.variant.implementation}, and this "
                f"machine has version {version}. Install the same release of Linky on both."
            )
        with TemporaryDirectory(prefix="linky-") as temp_directory:
            path = Path(temp_directory, "solution.parquet")
            self._client.download_file(f"solutions/{solution_id}/download/", path, form="parquet")
            solution = read_solution(path, trial.run.condition.dataset.data)
        costs = get_costs(run)
        cache.write_run(trial.key, solution.rankings, Measurement(costs[SECONDS], costs[PEAK_MB]))


def _get_upload(trial: Trial) -> _Upload:
    condition = trial.run.condition
    if condition.noise == NO_NOISE:
        return _Upload(condition.dataset.name, "")
    suffix = "" if trial.masks_mentions else ", unmasked"
    description = f"(noise {condition.noise}={condition.noise_level:g}, seed {condition.seed}{suffix})"
    return _Upload(condition.dataset.name, description)
