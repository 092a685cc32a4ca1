"""Combine the matchings of the hold-out runs into rankings with probabilities and contributions."""

from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.dataset import KEY_DTYPE
from linkage.methods.fusion.calibration import (
    Calibration,
    CandidateLists,
    compute_probabilities,
    compute_top_candidate_error,
    estimate_match_rate,
    find_top_candidates,
)
from linkage.methods.fusion.features import PAIRS_PER_BATCH
from linkage.methods.fusion.holdout import HoldoutRun
from linkage.methods.fusion.packed_pairs import locate_pairs, merge_pairs, sample_random_pairs, unpack_pairs
from linkage.methods.fusion.parameters import FusionParameters
from linkage.methods.fusion.ranker import Ranker
from linkage.methods.fusion.training_data import FOLD_COUNT
from linkage.methods.method import CONTRIBUTIONS, Task, keep_best
from linkage.signals.registry import SIGNALS
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback


class HeldOutPredictions(NamedTuple):
    """Holds the candidate lists of held-out sources, scored by rankers that did not train on them."""

    lists: CandidateLists
    log_odds: Array
    # Includes the sources that have no candidate.
    source_count: int

    @classmethod
    def from_runs(cls, runs: list[HoldoutRun]) -> HeldOutPredictions:
        """Collect the held-out sources' candidates from the current matchings of `runs`."""
        batches = []
        source_count = 0
        for run in runs:
            source_indices, target_indices = run.training_pairs.get_pair_indices(run.matching.pairs)
            mask = source_indices >= 0
            is_true = source_indices == target_indices
            batches.append((source_indices[mask], is_true[mask], run.matching.log_odds[mask]))
            source_count += len(run.filter_available_pairs(run.training_pairs.pairs))
        list_ids, is_true, log_odds = map(np.concatenate, zip(*batches, strict=True))
        return cls(CandidateLists(list_ids, is_true), log_odds.astype(float), source_count)

    def fit_calibration(self, excluded_fold: int = -1) -> Calibration:
        """Fit a calibration to the lists outside `excluded_fold`, or to all lists by default."""
        list_ids, is_true = self.lists
        mask = list_ids % FOLD_COUNT != excluded_fold
        return Calibration.from_lists(CandidateLists(list_ids[mask], is_true[mask]), self.log_odds[mask])

    def compute_metrics(self, match_rate: float) -> dict[str, float]:
        """Return the held-out accuracy, and the cross-validated calibration error at `match_rate`."""
        list_ids, is_true = self.lists
        ratios = np.empty(len(list_ids))
        for fold in range(FOLD_COUNT):
            mask = list_ids % FOLD_COUNT == fold
            ratios[mask] = self.fit_calibration(fold).compute_likelihood_ratios(self.log_odds[mask])
        hit_count = is_true[find_top_candidates(list_ids, self.log_odds)].sum()
        return {
            "calibration error": round(compute_top_candidate_error(self.lists, ratios, match_rate), 4),
            "matched share": round(match_rate, 4),
            "held-out pairs": self.source_count,
            "held-out prec@1": round(float(hit_count / self.source_count), 4),
            "held-out recall": round(float(is_true.sum() / self.source_count), 4),
        }


def predict_rankings(
    task: Task,
    parameters: FusionParameters,
    runs: list[HoldoutRun],
    ranker: Ranker,
    held_out: HeldOutPredictions | None,
    progress: ProgressCallback,
) -> pl.DataFrame:
    """Return rankings by the mean probability over `runs`, calibrated on `held_out` if it has a match."""
    progress(0, "Calibrating")
    known_pairs = runs[0].known_pairs
    pairs = merge_pairs([known_pairs, *(run.matching.pairs for run in runs)])
    scores = np.zeros(len(pairs))
    match_rates = []
    calibration = held_out.fit_calibration() if held_out and held_out.lists.is_true.any() else None
    for run in runs:
        run_pairs, log_odds, probabilities = run.matching
        if calibration:
            sources, _ = unpack_pairs(run_pairs)
            ratios = calibration.compute_likelihood_ratios(log_odds)
            match_rate = estimate_match_rate(sources, ratios)
            match_rates.append(match_rate)
            probabilities = compute_probabilities(sources, ratios, match_rate)
        scores[locate_pairs(run_pairs, pairs)[0]] += probabilities / len(runs)
    scores[locate_pairs(known_pairs, pairs)[0]] = 1
    task.details["calibrated"] = calibration is not None
    if held_out and calibration:
        task.details.update(held_out.compute_metrics(float(np.mean(match_rates))))
    return _build_rankings(pairs, scores.clip(max=1), runs[0], ranker, task, parameters, progress)


def _build_rankings(
    pairs: Array,
    scores: Array,
    run: HoldoutRun,
    ranker: Ranker,
    task: Task,
    parameters: FusionParameters,
    progress: ProgressCallback,
) -> pl.DataFrame:
    """Return each source's `top_k` of `pairs`, with the attributions of `ranker` summed by category."""
    categories = [SIGNALS[name.partition(":")[0]].category for name in run.get_feature_names()]
    category_matrix = (np.array(categories, str)[:, None] == np.array(CONTRIBUTIONS)).astype(np.float32)
    baseline = run.compute_features(sample_random_pairs(run.sizes, parameters.seed)).mean(axis=0)
    sources, targets = unpack_pairs(pairs)
    compute_rows = run.prepare_features(pairs)

    def rank_batch(batch: slice) -> pl.DataFrame:
        rows = slice(*np.searchsorted(sources, np.array([batch.start, batch.stop], np.int32)))
        columns = {
            "source": sources[rows],
            "target": targets[rows],
            "score": scores[rows],
            "row": np.arange(rows.start, rows.stop),
        }
        candidates = pl.DataFrame(columns).cast({"source": KEY_DTYPE, "target": KEY_DTYPE})
        rankings = keep_best(candidates, task.training, parameters.top_k)
        features = compute_rows(rankings["row"].to_numpy())
        contributions = ranker.compute_attributions(features, baseline) @ category_matrix
        return rankings.drop("row").with_columns(map(pl.Series, CONTRIBUTIONS, contributions.T, strict=True))

    source_count = run.sizes[0]
    batch_size = max(PAIRS_PER_BATCH * source_count // max(len(pairs), 1), 1)
    return pl.concat(map_batches(rank_batch, source_count, batch_size, progress, "Explaining the candidates"))
