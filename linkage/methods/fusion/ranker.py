"""Predict a pair's log odds by prior linear weights, plus a small neural network fitted to the residual."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from linkage.methods.fusion.training_data import FOLD_COUNT, TrainingExamples
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches

HIDDEN_UNITS = 12
# The loss is a sum over lists, so the relative weight of this penalty decreases with their number.
L2_PENALTY = 9.0
MAX_ITERATIONS = 35
# This many of a list's highest-scoring negatives are always used. The others are sampled.
HARD_NEGATIVE_COUNT = 12
# The constant input whose weights are the biases. A value above 1 reduces their L2 penalty.
BIAS_INPUT = 3


@dataclass(frozen=True)
class Ranker:
    """Computes `x @ linear_weights + relu(x @ hidden_weights + hidden_biases) @ output_weights + bias`."""

    linear_weights: Array
    bias: float
    hidden_weights: Array
    hidden_biases: Array
    output_weights: Array

    @classmethod
    def from_prior(cls, weights: Mapping[str, float], feature_names: list[str], target_count: int) -> Ranker:
        """Build a linear ranker from `weights`, in which other `feature_names` have weight 0.

        The bias corresponds to a uniform prior over `target_count` targets.
        """
        return cls(
            linear_weights=np.array([weights.get(name, 0) for name in feature_names], np.float32),
            bias=-np.log(target_count) - 2,
            hidden_weights=np.zeros((len(feature_names), 0), np.float32),
            hidden_biases=np.zeros(0, np.float32),
            output_weights=np.zeros(0, np.float32),
        )

    @classmethod
    def from_average(cls, rankers: list[Ranker]) -> Ranker:
        """Build a ranker that predicts the mean of the log odds of `rankers`."""
        return cls(
            linear_weights=np.mean([ranker.linear_weights for ranker in rankers], axis=0),
            bias=float(np.mean([ranker.bias for ranker in rankers])),
            hidden_weights=np.hstack([ranker.hidden_weights for ranker in rankers]),
            hidden_biases=np.hstack([ranker.hidden_biases for ranker in rankers]),
            output_weights=np.hstack([ranker.output_weights for ranker in rankers]) / len(rankers),
        )

    @property
    def feature_count(self) -> int:
        return len(self.linear_weights)

    def predict_log_odds(self, features: Array) -> Array:
        """Return the log odds for each row of `features`."""
        activations = features @ self.hidden_weights
        activations += self.hidden_biases
        np.maximum(activations, 0, out=activations)
        return features @ self.linear_weights + activations @ self.output_weights + np.float32(self.bias)

    def compute_attributions(self, features: Array, baseline: Array) -> Array:
        """Return the integrated gradients of `features` relative to `baseline`, which are exact for ReLU."""
        differences = features - baseline
        baseline_inputs = baseline @ self.hidden_weights + self.hidden_biases
        input_changes = differences @ self.hidden_weights
        # The fraction of the path from `baseline` to the row on which each hidden unit is active.
        active_fractions = np.maximum(input_changes, 0) + baseline_inputs
        active_fractions /= np.abs(input_changes, out=input_changes) + np.float32(1e-9)
        active_fractions.clip(0, 1, out=active_fractions)
        hidden_gradients = active_fractions @ (self.hidden_weights * self.output_weights).T
        return differences * (self.linear_weights + hidden_gradients)


@dataclass(frozen=True)
class CrossFitEnsemble:
    """Scores each fold with the member that did not train on it, and all other pairs with the average."""

    average: Ranker
    members: tuple[Ranker, ...] = ()

    def predict_log_odds(self, features: Array, folds: Array) -> Array:
        """Return the log odds for each row of `features`, given its fold in `folds`, or -1."""
        log_odds = self.average.predict_log_odds(features)
        for fold, member in enumerate(self.members):
            rows = np.flatnonzero(folds == fold)
            log_odds[rows] = member.predict_log_odds(features[rows])
        return log_odds


def fit_ensemble(
    prior: Ranker, examples: TrainingExamples, mining_ranker: Ranker, rng: Generator
) -> CrossFitEnsemble:
    """Fit one ranker per fold in parallel, each on the `examples` of the other folds."""
    fold_rngs = rng.spawn(FOLD_COUNT)

    def fit_member(batch: slice) -> Ranker:
        fold = batch.start
        return fit_ranker(prior, examples.filter_rows(examples.folds != fold), mining_ranker, fold_rngs[fold])

    members = list(map_batches(fit_member, FOLD_COUNT, 1))
    return CrossFitEnsemble(Ranker.from_average(members), tuple(members))


def fit_ranker(prior: Ranker, examples: TrainingExamples, mining_ranker: Ranker, rng: Generator) -> Ranker:
    """Fit a correction of `prior` to `examples`. `mining_ranker` only selects the hard negatives."""
    if not examples.is_true.any():
        return prior
    examples = _subsample_negatives(examples, mining_ranker, rng)
    features = examples.features
    lists = examples.lists
    offsets = prior.predict_log_odds(features) + examples.offsets
    centre, scale = _fit_standardisation(examples)
    inputs = np.column_stack([(features - centre) * scale, np.full(len(features), BIAS_INPUT, np.float32)])
    input_count = inputs.shape[1]

    def split_layers(weights: Array) -> tuple[Array, Array]:
        """Return the input layer, whose last row is the linear term, and the output layer."""
        input_layer = weights[HIDDEN_UNITS:].reshape(HIDDEN_UNITS + 1, input_count)
        return input_layer.astype(np.float32), weights[:HIDDEN_UNITS].astype(np.float32)

    def compute_objective(weights: Array) -> tuple[float, Array]:
        input_layer, output_layer = split_layers(weights)
        units = input_layer @ inputs.T
        activations = np.maximum(units[:-1], 0, out=units[:-1])
        loss, score_gradient = lists.compute_loss(offsets + units[-1] + output_layer @ activations)
        score_gradient = np.where(np.abs(score_gradient) > 1e-12, score_gradient, 0).astype(np.float32)
        output_gradient = activations @ score_gradient
        # The backward pass overwrites `units`, of which `activations` is a view, to avoid an allocation.
        np.multiply(activations > 0, score_gradient, out=activations)
        units[-1] = score_gradient
        input_gradient = (units @ inputs) * np.append(output_layer, 1)[:, None]
        penalty = L2_PENALTY * float(weights @ weights) / 2
        return loss + penalty, np.append(output_gradient, input_gradient) + L2_PENALTY * weights

    initial = rng.normal(0, 0.5 / np.sqrt(input_count), HIDDEN_UNITS + (HIDDEN_UNITS + 1) * input_count)
    initial[:HIDDEN_UNITS] = np.resize([0.2, -0.2], HIDDEN_UNITS)
    initial[-input_count:] = 0
    result = minimize(
        compute_objective, initial, jac=True, method="L-BFGS-B", options={"maxiter": MAX_ITERATIONS}
    )
    input_layer, output_layer = split_layers(result.x)
    # Fold the standardisation into the weights, so that the ranker takes raw features.
    weights = input_layer[:, :-1] * scale
    biases = BIAS_INPUT * input_layer[:, -1] - weights @ centre
    return replace(
        prior,
        linear_weights=prior.linear_weights + weights[-1],
        bias=prior.bias + float(biases[-1]) - lists.compute_prior_log_odds(),
        hidden_weights=np.ascontiguousarray(weights[:-1].T),
        hidden_biases=biases[:-1],
        output_weights=output_layer,
    )


def _fit_standardisation(examples: TrainingExamples) -> tuple[Array, Array]:
    """Return each feature's centre and scale factor. A constant feature has the factor 0."""
    # True pairs are rare, and some features are 0 for nearly all negatives, so both groups count equally.
    groups = [examples.features[examples.is_true], examples.features]
    centre = (groups[0].mean(axis=0) + groups[1].mean(axis=0)) / 2
    deviation = np.sqrt(sum(((group - centre) ** 2).mean(axis=0) for group in groups) / 2)
    return centre, np.where(deviation > 1e-3, 1 / np.maximum(deviation, np.float32(0.05)), 0)


def _subsample_negatives(
    examples: TrainingExamples, mining_ranker: Ranker, rng: Generator
) -> TrainingExamples:
    """Sample negatives with a probability that decreases with their rank, and correct their offsets."""
    costs = -mining_ranker.predict_log_odds(examples.features) - examples.offsets
    order = np.lexsort((costs, examples.list_ids))
    sorted_list_ids = examples.list_ids[order]
    ranks = np.empty(len(order))
    ranks[order] = 1 + np.arange(len(order)) - np.searchsorted(sorted_list_ids, sorted_list_ids)
    probabilities = np.where(examples.is_true, 1, ((HARD_NEGATIVE_COUNT / ranks) ** 2).clip(0.05, 1))
    weighted = examples._replace(offsets=examples.offsets - np.log(probabilities))
    return weighted.filter_rows(rng.random(len(probabilities)) < probabilities)
