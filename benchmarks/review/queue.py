"""Compare reviews from the queue with random reviews, by Prec@1 on the pairs that no review touched."""

import polars as pl

from benchmarks.review.runs import Benchmark
from linkage.dataset import CONFIRMED, REJECTED, SIDES
from linkage.results.review import select_displayed_candidates, select_review_pairs

# The strategy, and the number of reviews before each retraining.
ARMS = {
    "no reviews": ("queue", ()),
    "200 from the queue": ("queue", (200,)),
    "200 random": ("random", (200,)),
    "400 random": ("random", (400,)),
}


def simulate_reviews(
    benchmark: Benchmark, strategy: str, batch_sizes: tuple[int, ...], seed: int
) -> pl.DataFrame:
    """Return the truth after the reviews. The method is retrained between batches."""
    truth = benchmark.sample_initial_truth(seed)
    for batch_size in batch_sizes:
        rankings, details = benchmark.run_fusion(truth, seed)
        displayed = select_displayed_candidates(rankings.lazy(), truth)
        if strategy == "queue":
            pairs = select_review_pairs(
                rankings.lazy(), truth, batch_size, is_calibrated=bool(details["calibrated"]), seed=seed
            )
        else:
            top_pairs = displayed.unique("source", keep="first", maintain_order=True)
            unreviewed = top_pairs.join(truth, on="source", how="anti", maintain_order="left")
            pairs = unreviewed.sample(fraction=1, shuffle=True, seed=seed).head(batch_size)
        truth = pl.concat([truth, _simulate_decisions(pairs, displayed, benchmark.true_pairs)])
    return truth


def _simulate_decisions(
    pairs: pl.DataFrame, displayed: pl.DataFrame, true_pairs: pl.DataFrame
) -> pl.DataFrame:
    """Confirm each reviewed source's match if it is `displayed`, and reject each false one of `pairs`."""
    confirmed = displayed.join(pairs, on="source", how="semi").join(true_pairs, on=SIDES, how="semi")
    rejected = pairs.join(true_pairs, on=SIDES, how="anti")
    return pl.concat(
        decided.select(*SIDES, status=pl.lit(status))
        for decided, status in ((confirmed, CONFIRMED), (rejected, REJECTED))
    )


def compare_arms(benchmark: Benchmark, seed: int) -> dict[str, float]:
    """Return each arm's Prec@1 on the true pairs that share no identity with a review of any arm."""
    truths = {name: simulate_reviews(benchmark, *arm, seed) for name, arm in ARMS.items()}
    touched = pl.concat(truths.values())
    untouched = benchmark.true_pairs.join(touched, on="source", how="anti").join(
        touched, on="target", how="anti"
    )
    results = {}
    for name, truth in truths.items():
        rankings, _ = benchmark.run_fusion(truth, seed)
        candidates = select_displayed_candidates(rankings.lazy(), truth)
        best = candidates.filter(pl.col("score") == pl.col("score").max().over("source"))
        hits = best.filter(pl.col("source").is_unique()).join(untouched, on=SIDES, how="semi")
        results[name] = hits.height / untouched.height
    return results
