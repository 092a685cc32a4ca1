"""Score a TREC run with pytrec_eval.

Usage: python benchmarks/peers/score_with_pytrec_eval.py QRELS RUN
"""

import json
import sys
from pathlib import Path
from statistics import fmean

import pytrec_eval

TREC_NAMES = {"prec@1": "success_1", "hits@10": "success_10", "mrr": "recip_rank"}

with Path(sys.argv[1]).open() as qrels, Path(sys.argv[2]).open() as run:
    evaluator = pytrec_eval.RelevanceEvaluator(
        pytrec_eval.parse_qrel(qrels), {"success.1,3,5,10", "recip_rank"}
    )
    by_source = evaluator.evaluate(pytrec_eval.parse_run(run)).values()
print(
    json.dumps(
        {metric: fmean(scores[trec_name] for scores in by_source) for metric, trec_name in TREC_NAMES.items()}
    )
)
