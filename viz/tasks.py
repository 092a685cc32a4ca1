"""The job types of `viz`."""

from viz.services import analyses, evidence, image_encoding

JOB_TYPES = (analyses.ANALYSE_JOB, image_encoding.ENCODE_JOB, evidence.MEASURE_JOB, evidence.SAFE_WORDS_JOB)
