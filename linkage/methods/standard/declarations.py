"""Declare the standard methods' parameters and requirements, without importing numba or scipy."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import polars as pl

from linkage.methods.common.requirements import build_dense_check, check_training_pairs
from linkage.methods.method import DatasetStats, Method, Parameters, Task, parameter


@dataclass(frozen=True)
class FeatureParameters(Parameters):
    features: bool = parameter(
        True, "Use node features", "The attributes that both networks have are used as node features."
    )


@dataclass(frozen=True)
class IsoRankParameters(Parameters):
    alpha: float = parameter(
        0.4,
        "Graph weight (alpha)",
        "The neighbours' similarity has this weight, and the training pairs have the rest.",
        (0.01, 0.95),
    )


@dataclass(frozen=True)
class FinalParameters(FeatureParameters):
    alpha: float = parameter(
        0.5,
        "Graph weight (alpha)",
        "The neighbours' similarity has this weight, and the training pairs have the rest.",
        (0.01, 0.95),
    )


@dataclass(frozen=True)
class RegalParameters(FeatureParameters):
    discount: float = parameter(
        0.01, "Hop discount", "The degree counts of each further hop are multiplied by this factor.", (0, 1)
    )
    landmarks: int = parameter(
        0,
        "Landmarks",
        "The embedding uses this many landmark nodes. With 0, it uses 10 times log2 of the number of "
        "identities.",
        (0, 2000),
    )


@dataclass(frozen=True)
class IoneParameters(Parameters):
    dimensions: int = parameter(100, "Dimensions", "Each embedding has this many dimensions.", (2, 1024))
    epochs: int = parameter(40, "Epochs", "On average, each edge is sampled this many times.", (1, 10_000))
    negatives: int = parameter(
        5, "Negative samples", "Each sampled edge is contrasted with this many random nodes.", (1, 100)
    )
    learning_rate: float = parameter(
        0.025, "Learning rate", "The step size starts at this value, and decreases linearly to 0.", (1e-6, 1)
    )


@dataclass(frozen=True)
class NeuralParameters(FeatureParameters):
    beta: float = parameter(
        0.15,
        "Restart probability (beta)",
        "At each step, a random walk restarts with this probability.",
        (0.05, 1),
    )
    dimensions: int = parameter(128, "Dimensions", "Each layer has this many units.", (2, 1024))
    early_stopping: bool = parameter(
        True,
        "Early stopping",
        "The number of epochs is selected on held-out training pairs.",
    )


@dataclass(frozen=True)
class BrightParameters(NeuralParameters):
    epochs: int = parameter(
        250, "Epochs", "Training stops after at most this many optimiser steps.", (1, 10_000)
    )
    negatives: int = parameter(
        500,
        "Negative samples",
        "Each training pair is contrasted with this many of its nearest identities.",
        (1, 5000),
    )
    learning_rate: float = parameter(
        1e-3, "Learning rate", "The Adam optimiser takes steps of this size.", (1e-6, 1)
    )


@dataclass(frozen=True)
class ParrotParameters(FeatureParameters):
    alpha: float = parameter(
        0.5, "Walk weight (alpha)", "The random walks' cost has this weight in the transport cost.", (0, 100)
    )
    beta: float = parameter(
        0.15,
        "Restart probability (beta)",
        "At each step, a random walk restarts with this probability.",
        (0.05, 1),
    )
    gamma: float = parameter(
        0.75, "Discount (gamma)", "A cost spreads to neighbouring pairs with this factor per hop.", (0, 0.95)
    )
    proximal_weight: float = parameter(
        5e-4, "Proximal weight", "The previous transport plan has this weight in each update.", (1e-6, 1)
    )
    neighbour_weight: float = parameter(
        5e-3, "Neighbourhood weight", "Neighbourhood consistency has this weight in the objective.", (0, 1)
    )
    anchor_weight: float = parameter(
        5e-4, "Training pair weight", "The training pairs have this weight in the objective.", (0, 1)
    )
    edge_weight: float = parameter(
        0.0,
        "Edge weight",
        "Edge consistency has this weight in the objective. With 0, it is derived from the graphs' sizes.",
        (0, 1),
    )
    anchor_floor: float = parameter(
        0.0,
        "Prior of other pairs",
        "A pair that is not a training pair has this prior. With 0, the prior is 1 divided by the number "
        "of targets.",
        (0, 1),
    )


@dataclass(frozen=True)
class JoenaParameters(NeuralParameters):
    alpha: float = parameter(
        0.5,
        "Graph weight (alpha)",
        "Edge consistency has this weight, and node similarity has the rest.",
        (0.01, 0.99),
    )
    gamma: float = parameter(
        1e-3,
        "Temperature (gamma)",
        "The entropic regularisation of the transport plan has this weight.",
        (1e-5, 1),
    )
    initial_threshold: float = parameter(
        1.0,
        "Initial threshold",
        "Lambda, which is subtracted from the transport plan, starts at this multiple of the plan's mean.",
        (0, 100),
    )
    threshold_rate: float = parameter(
        0.05, "Threshold rate", "In each epoch, lambda moves this fraction of the way to its optimum.", (0, 1)
    )
    epochs: int = parameter(
        10, "Epochs", "Training stops after at most this many optimiser steps.", (1, 10_000)
    )
    learning_rate: float = parameter(
        1e-4, "Learning rate", "The Adam optimiser takes steps of this size.", (1e-6, 1)
    )


def _load_lazily(module_name: str) -> Callable[[Task, Any], pl.DataFrame]:
    """Return a function that imports the module when it is called, and runs its `rank_candidates`."""

    def run_method(task: Task, parameters: Any) -> pl.DataFrame:
        return import_module(f"{__package__}.{module_name}").rank_candidates(task, parameters)

    return run_method


def _check_names(stats: DatasetStats, parameters: Parameters) -> str | None:
    return None if stats.has("usernames", "display names") else "usernames or display names on both networks"


def _check_features(stats: DatasetStats, parameters: Parameters) -> str | None:
    return None if stats.shared_attributes else "node features: a custom attribute column on both networks"


TFIDF = Method(
    title="TF-IDF",
    summary="Cosine of the TF-IDF of character 2- to 4-grams of usernames and display names.",
    needs=(),
    parameters=Parameters,
    run=_load_lazily("tfidf"),
    uses_training=False,
    lacks=_check_names,
    profiles_only=True,
)
COSINE = Method(
    title="Feature cosine",
    summary="Cosine of the node features.",
    needs=(),
    parameters=Parameters,
    run=_load_lazily("cosine"),
    uses_training=False,
    lacks=_check_features,
    profiles_only=True,
)
ISORANK = Method(
    title="IsoRank",
    summary="Singh et al. 2008: propagates the training pairs along the edges of both networks.",
    needs=("edges",),
    parameters=IsoRankParameters,
    run=_load_lazily("isorank"),
    lacks=check_training_pairs,
)
FINAL = Method(
    title="FINAL",
    summary="Zhang and Tong 2016: propagates the training pairs between identities with similar features.",
    needs=("edges",),
    parameters=FinalParameters,
    run=_load_lazily("final"),
    lacks=build_dense_check(4),
)
REGAL = Method(
    title="REGAL",
    summary="Heimann et al. 2018: embeds degree distributions and features, and needs no training pairs.",
    needs=("edges",),
    parameters=RegalParameters,
    run=_load_lazily("regal"),
    uses_training=False,
)
IONE = Method(
    title="IONE",
    summary="Liu et al. 2016: embeds followers and followees, with one embedding for each training pair.",
    needs=("edges",),
    parameters=IoneParameters,
    run=_load_lazily("ione"),
    lacks=check_training_pairs,
)
BRIGHT = Method(
    title="BRIGHT",
    summary="Yan et al. 2021: learns embeddings from random walks that start at the training pairs.",
    needs=("edges",),
    parameters=BrightParameters,
    run=_load_lazily("bright"),
    lacks=check_training_pairs,
)
PARROT = Method(
    title="PARROT",
    summary="Zeng et al. 2023: optimal transport with costs from random walks and features.",
    needs=("edges",),
    parameters=ParrotParameters,
    run=_load_lazily("parrot"),
    lacks=build_dense_check(6),
)
JOENA = Method(
    title="JOENA",
    summary="Yu et al. 2025: learns embeddings and an optimal transport plan jointly.",
    needs=("edges",),
    parameters=JoenaParameters,
    run=_load_lazily("joena"),
    lacks=build_dense_check(5),
)
