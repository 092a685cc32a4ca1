"""Select settings and the number of epochs on held-out training pairs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np

from linkage.methods.common.graphs import Graph
from linkage.methods.method import Task
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback, scale_progress

HOLD_OUT_FRACTION = 0.2
MIN_FOLD_SIZE = 10
MAX_FOLD_SIZE = 500
# Further folds are held out until there are this many pairs, since fewer give a noisy MRR.
SUFFICIENT_HELD_OUT_PAIRS = 150
SELECTION_PROGRESS = 0.6


@dataclass(frozen=True)
class Trainer[Settings, Model]:
    """Train a model with the settings and the epoch count that are best on held-out training pairs.

    `iterate_epochs(source, target, settings)` yields the model of each epoch, and
    `score_sources(model, keys)` returns those sources' rows of scores. Selection stops after `patience`
    epochs with no gain, and holds up to `max_folds` models in memory at once.
    """

    iterate_epochs: Callable[[Graph, Graph, Settings], Iterator[Model]]
    score_sources: Callable[[Model, Array], Array]
    max_epochs: int
    patience: int
    max_folds: int

    def train(
        self,
        task: Task,
        graphs: tuple[Graph, Graph],
        candidates: list[Settings],
        early_stopping: bool,
        seed: int,
    ) -> tuple[Settings, Model]:
        """Return the selected settings, and the model trained with them on all training pairs.

        Without `early_stopping` or enough pairs, the first of `candidates` is trained for `max_epochs`.
        """
        folds = self._draw_folds(len(graphs[0].anchors), seed) if early_stopping else []
        settings = candidates[0]
        epoch_count = self.max_epochs
        start = SELECTION_PROGRESS if folds else 0
        if folds:
            results = []
            for index, candidate in enumerate(candidates):
                bounds = start * np.array([index, index + 1]) / len(candidates)
                progress = scale_progress(task.progress, *bounds.tolist())
                results.append((*self._select_epoch(graphs, candidate, folds, progress), candidate))
            mrr, epoch_count, settings = max(results, key=itemgetter(0))
            task.details.update({"held-out pairs": sum(map(len, folds)), "held-out mrr": round(mrr, 4)})
        task.details["epochs"] = epoch_count
        models = self.iterate_epochs(*graphs, settings)
        for epoch in range(epoch_count):
            task.progress(start + (0.9 - start) * epoch / epoch_count, "Training")
            model = next(models)
        return settings, model

    def _draw_folds(self, pair_count: int, seed: int) -> list[Array]:
        """Return disjoint sets of indices of training pairs, or none if the pairs are too few."""
        size = min(int(HOLD_OUT_FRACTION * pair_count), MAX_FOLD_SIZE)
        if size < MIN_FOLD_SIZE:
            return []
        count = min(self.max_folds, -(-SUFFICIENT_HELD_OUT_PAIRS // size))
        return np.split(np.random.default_rng(seed).permutation(pair_count)[: count * size], count)

    def _select_epoch(
        self, graphs: tuple[Graph, Graph], settings: Settings, folds: list[Array], progress: ProgressCallback
    ) -> tuple[float, int]:
        """Return the highest mean MRR over `folds`, and the first epoch that has it."""
        curves = zip(*(self._iterate_mrr(*graphs, settings, fold) for fold in folds), strict=True)
        best_epoch = 0
        best_mrr = 0.0
        for epoch, values in enumerate(islice(curves, self.max_epochs), 1):
            progress(epoch / (self.max_epochs + 1), "Selecting the number of epochs")
            if (mrr := float(np.mean(values))) > best_mrr:
                best_mrr = mrr
                best_epoch = epoch
            elif epoch - best_epoch >= self.patience:
                break
        return best_mrr, best_epoch

    def _iterate_mrr(
        self, source: Graph, target: Graph, settings: Settings, held_out: Array
    ) -> Iterator[float]:
        """Train without the pairs `held_out`, and yield their MRR in each epoch."""
        retained = np.delete(np.arange(len(source.anchors)), held_out)
        graphs = source.select_anchors(retained), target.select_anchors(retained)
        for model in self.iterate_epochs(*graphs, settings):
            scores = self.score_sources(model, source.anchors[held_out])
            yield _compute_mrr(scores, target.anchors[held_out], target.anchors[retained])


def _compute_mrr(scores: Array, true_targets: Array, training_targets: Array) -> float:
    """Return the MRR of `true_targets` among the other untrained targets, with ties at their mean rank."""
    rows = np.arange(len(scores))
    true_scores = scores[rows, true_targets][:, None]
    scores[:, training_targets] = -np.inf
    scores[rows, true_targets] = -np.inf
    ranks = 1 + ((scores > true_scores).sum(axis=1) + (scores >= true_scores).sum(axis=1)) / 2
    return float(np.mean(1 / ranks))
