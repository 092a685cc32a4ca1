"""Execute the runs of an experiment that are not cached, tune their parameters, and score them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from linkage.experiments.cache import Measurement, RunCache, RunError, UnsuitableError
from linkage.experiments.config import Experiment
from linkage.experiments.planning import Run, Trial
from linkage.experiments.processes import Outcome
from linkage.experiments.progress import ProgressTracker
from linkage.results.metrics import get_cutoff, select_metrics
from linkage.results.runs import PEAK_MB, SECONDS, RunRecord
from linkage.results.scoring import evaluate_rankings

OK = "ok"
FAILED = "failed"
UNSUITABLE = "unsuitable"
# Executes trials, stores those that succeed in the cache, and yields each outcome.
type Executor = Callable[[Sequence[Trial], RunCache], Iterator[Outcome]]


@dataclass(frozen=True)
class RunResult:
    """The outcome of one run. A run without metrics has an `error`."""

    run: Run
    error: RunError | None = None
    trial: Trial | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    ranks: pl.DataFrame | None = None
    lower_bounds: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    costs: dict[str, float] = field(default_factory=dict)
    # The validation metric of each candidate that tuning compared, by its parameter values.
    validation_scores: dict[str, float] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """One of OK, UNSUITABLE and FAILED."""
        if self.error is None:
            return OK
        return UNSUITABLE if isinstance(self.error, UnsuitableError) else FAILED

    def to_record(self) -> RunRecord:
        """Return the input of the aggregation."""
        condition = self.run.condition
        return RunRecord(
            self.run.variant.label,
            condition.dataset.name,
            condition.split_name,
            condition.training_fraction,
            condition.seed,
            self.metrics,
            self.lower_bounds,
            self.costs,
            self.status if self.error else "",
            self.ranks,
        )


def find_cached_measurement(trial: Trial, cache: RunCache) -> Measurement | None:
    """Return the measurement of `trial` if it is cached and the files that it read are unchanged."""
    measurement = cache.read_measurement(trial.key)
    command = trial.run.variant.implementation
    if measurement is None or isinstance(command, str):
        return measurement
    is_current = measurement.dependencies.items() <= command.hash_named_files(trial.parameters).items()
    return measurement if is_current else None


class ExperimentRunner:
    """Runs an experiment through `executor`, and passes progress lines to `log`."""

    def __init__(
        self, experiment: Experiment, cache: RunCache, executor: Executor, log: Callable[[str], None]
    ) -> None:
        self._experiment = experiment
        self._cache = cache
        self._executor = executor
        self._log = log
        self._outcomes: dict[Trial, Measurement | RunError] = {}

    def execute_runs(self, runs: Sequence[Run]) -> list[RunResult]:
        """Return the result of each of `runs`. Tuning trials are executed first."""
        self._cache.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        tuned_runs = [run for run in runs if run.variant.tuned_names]
        pending = [trial for run in runs for trial in run.initial_trials if not self._resolve_trial(trial)]
        tracker = ProgressTracker([*(trial.run for trial in pending), *tuned_runs], self._log)
        self._execute_trials([trial for trial in pending if trial.is_validation], tracker)
        pending = [trial for trial in pending if not trial.is_validation]

        final_trials = {run: run.initial_trials[0] for run in runs}
        validation_scores = {}
        for run in tuned_runs:
            results = [self._score_trial(trial) for trial in run.initial_trials]
            scores = {
                result.trial: result.metrics[self._experiment.metrics[0]]
                for result in results
                if result.trial
            }
            validation_scores[run] = {trial.format_selection(): value for trial, value in scores.items()}
            if scores:
                final_trials[run] = Trial(run, max(scores, key=scores.__getitem__).candidate)
            if scores and not self._resolve_trial(final_trials[run]):
                pending.append(final_trials[run])
            else:
                tracker.skip_trial(run)
        positions = {run: index for index, run in enumerate(runs)}
        self._execute_trials(sorted(pending, key=lambda trial: positions[trial.run]), tracker)
        return [
            replace(self._score_trial(trial), validation_scores=validation_scores.get(run, {}))
            for run, trial in final_trials.items()
        ]

    def _resolve_trial(self, trial: Trial) -> bool:
        """Record the outcome of `trial` if it is unsuitable or cached, and return whether it is."""
        try:
            trial.check_suitability()
        except UnsuitableError as error:
            self._outcomes[trial] = error
        else:
            if measurement := find_cached_measurement(trial, self._cache):
                self._outcomes[trial] = measurement
        return trial in self._outcomes

    def _execute_trials(self, trials: list[Trial], tracker: ProgressTracker) -> None:
        """Execute `trials`, and those with equal inputs only once."""
        trials_by_key: dict[str, list[Trial]] = {}
        for trial in trials:
            if trial.key in trials_by_key:
                tracker.skip_trial(trial.run)
            trials_by_key.setdefault(trial.key, []).append(trial)
        for trial, error in self._executor([group[0] for group in trials_by_key.values()], self._cache):
            outcome = error or self._cache.read_measurement(trial.key) or RunError("The cache was modified.")
            self._outcomes |= dict.fromkeys(trials_by_key[trial.key], outcome)
            summary = f"{FAILED}. {outcome}" if isinstance(outcome, RunError) else f"{outcome.seconds:.2f} s"
            tracker.finish_trial(trial.run, f"{trial}: {summary}")

    def _score_trial(self, trial: Trial) -> RunResult:
        outcome = self._outcomes[trial]
        if isinstance(outcome, RunError):
            return RunResult(trial.run, outcome)
        condition = trial.run.condition
        options = self._experiment.evaluation
        keys = self._experiment.metrics[:1] if trial.is_validation else self._experiment.metrics
        evaluation_set = condition.build_evaluation_set(trial.is_validation, options.with_suggested)
        if evaluation_set.test_pairs.is_empty():
            return RunResult(trial.run, UnsuitableError("Every validation pair overlaps a training pair."))
        rankings = pl.scan_parquet(self._cache.get_path(trial.key), glob=False)
        sizes = (len(condition.dataset.data.source), len(condition.dataset.data.target))
        # One evaluation covers the default metrics and one further cutoff.
        cutoffs = {get_cutoff(key) for key in keys if key not in select_metrics(auc=True)} or {None}
        evaluations = [
            evaluate_rankings(rankings, evaluation_set, sizes, replace(options, k=k, auc="auc" in keys))
            for k in sorted(cutoffs, key=str)
        ]
        by_metric = {
            key: evaluation for evaluation in evaluations for key in keys if key in evaluation.metrics
        }
        return RunResult(
            trial.run,
            trial=trial,
            metrics={key: by_metric[key].metrics[key] for key in keys},
            ranks=pl.DataFrame(
                [evaluations[0].ranks["source"], *(by_metric[key].ranks[key] for key in keys)]
            ),
            lower_bounds=tuple(key for key in keys if self._is_lower_bound(trial, key, by_metric[key].ranks)),
            # Those about lower bounds are omitted, since `lower_bounds` marks the cells.
            caveats=tuple(caveat for caveat in evaluations[0].caveats if "lower bounds" not in caveat),
            costs={SECONDS: round(outcome.seconds, 3), PEAK_MB: round(outcome.peak_mb, 1)},
        )

    def _is_lower_bound(self, trial: Trial, metric: str, ranks: pl.DataFrame) -> bool:
        """Return whether a list that lacks its true match was truncated before the cutoff of `metric`."""
        # A method lists fewer than top_k candidates only if it has no others.
        top_k = trial.parameters["top_k"] if isinstance(trial.run.variant.implementation, str) else 1
        is_restricted = self._experiment.evaluation.candidates == "test"
        is_truncated = pl.col("depth") + (pl.col("removed") if is_restricted else 0) >= top_k
        is_short = pl.col("depth") < (get_cutoff(metric) or 0)
        return not ranks.filter(pl.col("above").is_null(), is_truncated, is_short).is_empty()
