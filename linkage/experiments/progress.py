"""Count an experiment's finished trials, and estimate the time left."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from linkage.experiments.planning import Run


class ProgressTracker:
    """Passes one line to `log` for each finished trial. `runs` has one entry for each expected trial."""

    def __init__(self, runs: Iterable[Run], log: Callable[[str], None]) -> None:
        self._log = log
        self._remaining = Counter(map(_get_workload, runs))
        self._durations: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._finished_count = 0
        self._last_time = time.monotonic()

    def skip_trial(self, run: Run) -> None:
        """Remove an expected trial of `run` that needs no execution."""
        self._remaining[_get_workload(run)] -= 1

    def finish_trial(self, run: Run, message: str) -> None:
        """Count an executed trial of `run`, and log `message` with the estimate."""
        current_time = time.monotonic()
        self._durations[_get_workload(run)].append(current_time - self._last_time)
        self._last_time = current_time
        self._finished_count += 1
        self.skip_trial(run)
        minutes, seconds = divmod(round(self.estimate_remaining_seconds()), 60)
        total = self._finished_count + self._remaining.total()
        self._log(f"[{self._finished_count}/{total}, {minutes}:{seconds:02} left] {message}")

    def estimate_remaining_seconds(self) -> float:
        """Extrapolate from the same method on the same dataset, or else on any, or else from all trials."""
        means = {workload: fmean(durations) for workload, durations in self._durations.items()}
        total = 0.0
        for workload, count in self._remaining.items():
            method_means = [mean for (method, _), mean in means.items() if method == workload[0]]
            total += count * means.get(workload, fmean(method_means or means.values()))
        return total


def _get_workload(run: Run) -> tuple[str, str]:
    return run.variant.name, run.condition.dataset.name
