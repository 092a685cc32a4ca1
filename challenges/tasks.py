"""The job types of `challenges`."""

from challenges.services import submissions

JOB_TYPES = (submissions.SUBMISSION_JOB, submissions.RESCORE_JOB)
