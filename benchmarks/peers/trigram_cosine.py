"""A reference implementation of the baseline with scikit-learn and sparse_dot_topn, for comparison.

Usage: python benchmarks/peers/trigram_cosine.py DATASET OUT TOP_K
"""

import os
import sys
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn


def extract_trigrams(name: str) -> list[str]:
    name = unicodedata.normalize("NFKC", name).casefold()
    return [name[i : i + 3] for i in range(max(len(name) - 2, 1))] if name else []


def main(dataset: Path, output_path: Path, top_k: int) -> None:
    source, target = (
        pl.read_csv(dataset / side / "identities.csv", columns=["id", "username"], infer_schema=False)
        for side in ("source", "target")
    )
    names = pl.concat([source, target])["username"].fill_null("").str.strip_chars().to_list()
    vectors = CountVectorizer(analyzer=extract_trigrams, dtype=np.float64).fit_transform(names)
    vectors.data /= np.bincount(vectors.indices)[vectors.indices]
    normalize(vectors, copy=False)
    cpu_count = os.process_cpu_count()
    matches = sp_matmul_topn(
        vectors[: source.height], vectors[source.height :].T.tocsr(), top_k, sort=True, n_threads=cpu_count
    ).tocoo()
    pl.DataFrame(
        {
            "source": source["id"].gather(matches.row),
            "target": target["id"].gather(matches.col),
            "score": matches.data,
        }
    ).write_csv(output_path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
