"""The job types of `solutions`."""

from solutions.services import evaluation, proposals, rank_fusion, solutions

JOB_TYPES = (
    solutions.SCORE_JOB,
    solutions.LINK_JOB,
    rank_fusion.COMBINE_JOB,
    evaluation.RESCORE_JOB,
    proposals.PROPOSE_FROM_SOLUTION_JOB,
    proposals.QUEUE_UNCERTAIN_JOB,
)
