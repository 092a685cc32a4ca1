"""Run fusion: build features, train in rounds with pairs held out, and predict with all pairs known."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.random import Generator

from linkage.methods.fusion.features import build_static_features
from linkage.methods.fusion.holdout import HoldoutRun
from linkage.methods.fusion.packed_pairs import merge_pairs, pack_pairs, unpack_pairs
from linkage.methods.fusion.parameters import FusionParameters
from linkage.methods.fusion.prediction import HeldOutPredictions, predict_rankings
from linkage.methods.fusion.ranker import CrossFitEnsemble, Ranker, fit_ensemble
from linkage.methods.fusion.training_data import FOLD_COUNT, TrainingExamples, TrainingPairs
from linkage.methods.method import Task
from linkage.signals.graph.similarity import GraphFeatures
from linkage.signals.registry import SIGNALS
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback, ignore_progress, scale_progress

TRAINING_ROUNDS = 10
LARGE_DATASET_TRAINING_ROUNDS = 6
INFERENCE_ROUNDS = 2
# Training ends early once a round changes less than this fraction of the probable matches.
CONVERGENCE_TOLERANCE = 0.005
# A network with more identities gets fewer rounds. This also bounds its size times the number of runs.
LARGE_DATASET_SIZE = 60_000
# Without training pairs, name matches above this probability are the pseudo-labels for the other signals.
PSEUDO_LABEL_THRESHOLD = 0.9


def rank_candidates(task: Task, parameters: FusionParameters) -> pl.DataFrame:
    """Return each source's `top_k` targets by match probability, with the contribution of each category."""
    rng = np.random.default_rng(parameters.seed)
    sizes = (len(task.source), len(task.target))
    known_pairs = merge_pairs(
        [pack_pairs(task.training["source"].to_numpy(), task.training["target"].to_numpy())]
    )
    training_pairs = TrainingPairs(known_pairs, sizes, rng)
    has_edges = parameters.edges and task.source.edges.height > 0 and task.target.edges.height > 0
    feature_fraction = 0.3 if has_edges else 0.75
    graphs = None
    if has_edges:
        graphs = (GraphFeatures.from_network(task.source), GraphFeatures.from_network(task.target))
    static_features = build_static_features(
        task, parameters, graphs, training_pairs, rng, scale_progress(task.progress, 0, feature_fraction)
    )

    def create_run(fixed_pairs: Array) -> HoldoutRun:
        return HoldoutRun(static_features, training_pairs, fixed_pairs, sizes, rng.spawn(1)[0])

    is_supervised = len(training_pairs) > 0
    if not is_supervised:
        runs = [create_run(known_pairs)]
        _assign_pseudo_labels(runs[0], rng)
    elif has_edges:
        holdout_sets = _select_holdout_sets(training_pairs, len(known_pairs), max(sizes))
        runs = [create_run(_exclude_incident_pairs(known_pairs, pairs)) for pairs in holdout_sets]
    else:
        runs = [create_run(_exclude_incident_pairs(known_pairs, training_pairs.pairs))]
    matcher = IterativeMatcher(runs, graphs, is_supervised, rng)
    matcher.run_training_rounds(scale_progress(task.progress, feature_fraction, 0.82))
    held_out = HeldOutPredictions.from_runs(runs) if is_supervised else None
    matcher.run_inference_rounds(known_pairs, scale_progress(task.progress, 0.82, 0.92))
    task.details["signals"] = [*static_features.similarities, *(["edges"] if has_edges else [])]
    return predict_rankings(
        task, parameters, runs, matcher.ensemble.average, held_out, scale_progress(task.progress, 0.92, 1)
    )


class IterativeMatcher:
    """Alternates between propagating the matches of `runs` through `graphs`, training and matching."""

    def __init__(
        self,
        runs: list[HoldoutRun],
        graphs: tuple[GraphFeatures, GraphFeatures] | None,
        is_supervised: bool,
        rng: Generator,
    ) -> None:
        self._runs = runs
        self._graphs = graphs
        self._is_supervised = is_supervised
        self._rng = rng
        self._is_large = max(runs[0].sizes) > LARGE_DATASET_SIZE
        self.ensemble = CrossFitEnsemble(_build_prior_ranker(runs[0]))

    def run_training_rounds(self, progress: ProgressCallback) -> None:
        """Train on the static features, and then, if there are edges, retrain after each propagation."""
        round_count = 1
        if self._graphs:
            round_count += LARGE_DATASET_TRAINING_ROUNDS if self._is_large else TRAINING_ROUNDS
        for index in range(round_count):
            round_progress = scale_progress(progress, index / round_count, (index + 1) / round_count)
            previous_matches = [run.matching.select_probable_pairs() for run in self._runs]
            if index > 0:
                self._propagate_matches(scale_progress(round_progress, 0, 0.5))
            if self._runs[0].get_feature_names():
                round_progress(0.5, "Learning to weigh the signals")
                self._refit_ensemble()
                self._update_matchings(scale_progress(round_progress, 0.5, 1))
            # Round 1 propagates a matching that was found without edges, so it cannot show convergence.
            if index > 1 and self._has_converged(previous_matches):
                break

    def run_inference_rounds(self, known_pairs: Array, progress: ProgressCallback) -> None:
        """Continue matching with all of `known_pairs` fixed, and without further training."""
        self.ensemble = CrossFitEnsemble(self.ensemble.average)
        for run in self._runs:
            run.known_pairs = known_pairs
        round_count = INFERENCE_ROUNDS if self._graphs and not self._is_large else 1
        for index in range(round_count):
            round_progress = scale_progress(progress, index / round_count, (index + 1) / round_count)
            self._propagate_matches(scale_progress(round_progress, 0, 0.5))
            if index == round_count - 1:
                for run in self._runs:
                    run.restore_static_candidates()
            self._update_matchings(scale_progress(round_progress, 0.5, 1))

    def _has_converged(self, previous_matches: list[Array]) -> bool:
        return all(
            len(np.setxor1d(run.matching.select_probable_pairs(), pairs)) < CONVERGENCE_TOLERANCE * len(pairs)
            for run, pairs in zip(self._runs, previous_matches, strict=True)
        )

    def _propagate_matches(self, progress: ProgressCallback) -> None:
        if self._graphs is None:
            return
        source_graph, target_graph = self._graphs
        activity = "Following edges"
        progress(0, activity)

        def propagate_run(batch: slice) -> Array:
            run = self._runs[batch.start]
            # Damping delays propagation, for which a large dataset has too few rounds.
            if not self._is_large:
                run.damp_matching()
            run.propagate_matches(source_graph, target_graph)
            return run.candidates

        candidates = map_batches(
            propagate_run, len(self._runs), 1, scale_progress(progress, 0, 0.5), activity
        )
        self._runs[0].static_features.cache_pairs(merge_pairs(candidates), scale_progress(progress, 0.5, 1))

    def _refit_ensemble(self) -> None:
        def build_run_examples(batch: slice) -> TrainingExamples:
            run = self._runs[batch.start]
            return run.build_examples() if self._is_supervised else run.build_pseudo_label_examples()

        prior = _build_prior_ranker(self._runs[0])
        examples = TrainingExamples.from_batches(list(map_batches(build_run_examples, len(self._runs), 1)))
        # The previous ranker cannot score the examples in the round that adds the edge features.
        previous = self.ensemble.average
        mining_ranker = previous if previous.feature_count == prior.feature_count else prior
        self.ensemble = fit_ensemble(prior, examples, mining_ranker, self._rng)

    def _update_matchings(self, progress: ProgressCallback) -> None:
        run_count = len(self._runs)
        for index, run in enumerate(self._runs):
            run_progress = scale_progress(progress, index / run_count, (index + 1) / run_count)
            run.update_matching(self.ensemble, run_progress)


def _build_prior_ranker(run: HoldoutRun) -> Ranker:
    weights = {
        f"{signal.name}: {feature_name}": weight
        for signal in SIGNALS.values()
        for feature_name, weight in signal.prior_weights.items()
    }
    return Ranker.from_prior(weights, run.get_feature_names(), run.sizes[1])


def _exclude_incident_pairs(pairs: Array, held_out_pairs: Array) -> Array:
    """Return the `pairs` that share no identity with `held_out_pairs`, since the others would leak it."""
    sources, targets = unpack_pairs(pairs)
    held_out_sources, held_out_targets = unpack_pairs(held_out_pairs)
    return pairs[~(np.isin(sources, held_out_sources) | np.isin(targets, held_out_targets))]


def _select_holdout_sets(training_pairs: TrainingPairs, known_count: int, network_size: int) -> list[Array]:
    """Return the pairs that each run holds out: about a fifth of `known_count`."""
    fifths_per_run = min(known_count // len(training_pairs), FOLD_COUNT)
    run_count = min(math.ceil(FOLD_COUNT / fifths_per_run), max(LARGE_DATASET_SIZE // network_size, 1))
    # Each set has pairs of every fold. Otherwise, with one run, a fold's ranker would have no examples.
    run_indices = np.arange(len(training_pairs)) * FOLD_COUNT // len(training_pairs) // fifths_per_run
    return [training_pairs.pairs[run_indices == index] for index in range(run_count)]


def _assign_pseudo_labels(run: HoldoutRun, rng: Generator) -> None:
    """Set the training pairs of `run` to its confident name matches, if it has the names signal."""
    if "names" not in run.static_features.similarities:
        return
    prior = _build_prior_ranker(run)
    # The name evidence is the first feature.
    name_weights = np.zeros_like(prior.linear_weights)
    name_weights[0] = prior.linear_weights[0]
    run.update_matching(CrossFitEnsemble(replace(prior, linear_weights=name_weights)), ignore_progress)
    confident_pairs = run.matching.pairs[run.matching.probabilities > PSEUDO_LABEL_THRESHOLD]
    run.training_pairs = TrainingPairs(confident_pairs, run.sizes, rng)
