"""Score a TREC run with ranx.

Usage: python benchmarks/peers/score_with_ranx.py QRELS RUN
"""

import json
import sys

from ranx import Qrels, Run, evaluate

qrels = Qrels.from_file(sys.argv[1], kind="trec")
run = Run.from_file(sys.argv[2], kind="trec")
means = evaluate(qrels, run, ["mrr", *(f"hit_rate@{k}" for k in (1, 3, 5, 10))])
print(json.dumps({"prec@1": means["hit_rate@1"], "hits@10": means["hit_rate@10"], "mrr": means["mrr"]}))
