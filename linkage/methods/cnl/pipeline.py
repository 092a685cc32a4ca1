"""Run CNL: block, compare, fit the mixture, and propagate the matches through the edges."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from linkage.dataset import PAIRS_SCHEMA, RANKINGS_SCHEMA, SIDES
from linkage.methods.cnl.features import Attribute, build_attributes
from linkage.methods.cnl.mixture import Candidates, compute_posteriors, fit_mixture
from linkage.methods.cnl.parameters import CnlParameters
from linkage.methods.cnl.social import build_adjacency_matrix, build_social_attribute, match_greedily
from linkage.methods.method import CONTRIBUTIONS, Task, keep_best
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback, scale_progress

RowFilter = Callable[[pl.DataFrame], pl.DataFrame]

# The mixture has about 100 parameters, so a larger sample would only add time.
MAX_SAMPLED_SOURCES = 5000
SOURCES_PER_BATCH = 2048
# This multiple of each similarity is added to its log ratio, to order pairs that fall in the same bins.
TIE_BREAK_WEIGHT = 1e-3


def rank_candidates(task: Task, parameters: CnlParameters) -> pl.DataFrame:
    """Return each source's `top_k` targets, after at most `collective_rounds` rounds of propagation."""
    progress = task.progress
    max_rounds = parameters.collective_rounds
    attributes = build_attributes(
        task, parameters.block_size, parameters.seed, scale_progress(progress, 0, 0.3)
    )
    model = LinkageModel(task, attributes, parameters)
    matching = PAIRS_SCHEMA.to_frame()
    round_count = 0
    if task.source.edges.height and task.target.edges.height:
        source_graph = build_adjacency_matrix(task.source)
        target_graph = build_adjacency_matrix(task.target)
        while round_count < max_rounds:
            round_progress = scale_progress(
                progress, 0.3 + 0.6 * round_count / max_rounds, 0.3 + 0.6 * (round_count + 1) / max_rounds
            )
            probable_pairs = model.score_pairs(_filter_probable_pairs, round_progress, "Matching neighbours")
            previous_matching = matching
            matching = match_greedily(task.training, probable_pairs)
            if matching.equals(previous_matching):
                break
            social_attribute = build_social_attribute(
                source_graph, target_graph, matching, parameters.block_size, parameters.seed
            )
            model = LinkageModel(task, [*attributes, social_attribute], parameters)
            round_count += 1
    task.details.update(rounds=round_count, **model.get_details())
    return model.score_pairs(
        lambda rankings: keep_best(rankings, task.training, parameters.top_k),
        scale_progress(progress, 0.9, 1),
        "Ranking candidates",
    )


def _filter_probable_pairs(rankings: pl.DataFrame) -> pl.DataFrame:
    return rankings.filter(pl.col("probability") > 0.5)


class LinkageModel:
    """Fits the mixture to the candidate pairs of `attributes`, and scores those pairs."""

    def __init__(self, task: Task, attributes: list[Attribute], parameters: CnlParameters) -> None:
        self._source_count = len(task.source)
        self._attributes = attributes
        self._one_match = parameters.one_match
        self._known_pairs = task.training.select(SIDES).sort(SIDES)
        self._blocks = [attribute.block for attribute in attributes]
        # Known pairs outside every block would bias the fit: all pairs that dissimilar would be matches.
        known_by_block = (block.join(self._known_pairs, on=SIDES, how="semi") for block in self._blocks)
        self._recalled_pairs = pl.concat([PAIRS_SCHEMA.to_frame(), *known_by_block]).unique()
        is_sampled = pl.col("source").is_in(self._sample_sources(parameters.seed).implode())
        pairs, candidates = self._compare_pairs(self._recalled_pairs, lambda block: block.filter(is_sampled))
        families = [attribute.family for attribute in attributes]
        self._mixture = (
            fit_mixture(candidates, families, pairs["source"].n_unique())
            if candidates.similarities.size
            else None
        )

    def score_pairs(self, filter_rows: RowFilter, progress: ProgressCallback, activity: str) -> pl.DataFrame:
        """Return the pairs' `score`, CONTRIBUTIONS and `probability`, applying `filter_rows` per batch."""
        mixture = self._mixture
        if mixture is None:
            return RANKINGS_SCHEMA.to_frame().with_columns(probability=pl.lit(0, pl.Float32))
        categories = np.array([attribute.category for attribute in self._attributes])

        def score_batch(batch: slice) -> pl.DataFrame:
            pairs, candidates = self._compare_pairs(
                self._known_pairs, lambda block: _slice_by_source(block, batch)
            )
            tie_breaks = TIE_BREAK_WEIGHT * np.nan_to_num(candidates.similarities)
            log_ratios = mixture.compute_log_ratios(candidates.similarities) + tie_breaks
            scores = log_ratios.sum(axis=1)
            columns = {
                category: log_ratios[:, categories == category].sum(axis=1)
                for category in CONTRIBUTIONS
                if category in categories
            }
            columns["probability"] = compute_posteriors(scores, candidates, mixture.prior)[0]
            rankings = pairs.with_columns(score=scores).hstack(pl.DataFrame(columns).cast(pl.Float32))
            return filter_rows(rankings)

        return pl.concat(map_batches(score_batch, self._source_count, SOURCES_PER_BATCH, progress, activity))

    def get_details(self) -> dict[str, Any]:
        """Return the fitted prior and weights, and the blocking recall on the training pairs."""
        if self._mixture is None:
            return {}
        weights = {
            attribute.name: {
                "edges": attribute.family.edges,
                "weights": self._mixture.compute_weights(index).tolist(),
            }
            for index, attribute in enumerate(self._attributes)
        }
        known_count = self._known_pairs.height
        recall = self._recalled_pairs.height / known_count if known_count else None
        return {"prior": self._mixture.prior, "blocking_recall": recall, "attributes": weights}

    def _sample_sources(self, seed: int) -> pl.Series:
        """Return the sources to fit on. Those of known pairs have priority for up to half of the sample."""
        shuffled = np.random.default_rng(seed).permutation(self._source_count)
        known_sources = shuffled[np.isin(shuffled, self._recalled_pairs["source"].to_numpy())]
        sources = pl.Series(np.concatenate([known_sources[: MAX_SAMPLED_SOURCES // 2], shuffled]))
        return sources.unique(maintain_order=True).head(MAX_SAMPLED_SOURCES).cast(PAIRS_SCHEMA["source"])

    def _compare_pairs(
        self, known_pairs: pl.DataFrame, filter_rows: RowFilter
    ) -> tuple[pl.DataFrame, Candidates]:
        """Return the union of `known_pairs` and the blocks after `filter_rows`, and its similarities."""
        labelled_pairs = pl.concat(
            [
                filter_rows(known_pairs).with_columns(is_known=True),
                *(filter_rows(block).with_columns(is_known=False) for block in self._blocks),
            ]
        )
        pairs = labelled_pairs.group_by(SIDES).agg(pl.any("is_known")).sort(SIDES)
        sources, targets, is_known = (column.to_numpy() for column in pairs)
        similarities = np.empty((len(sources), len(self._attributes)), np.float32)
        for index, attribute in enumerate(self._attributes):
            similarities[:, index] = attribute.compare_pairs(sources, targets)
        groups = np.unique(sources, return_inverse=True)[1] if self._one_match else np.arange(len(sources))
        return pairs.select(SIDES), Candidates(similarities, groups, is_known)


def _slice_by_source(block: pl.DataFrame, sources: slice) -> pl.DataFrame:
    start = block["source"].search_sorted(sources.start)
    end = block["source"].search_sorted(sources.stop)
    return block[start:end]
