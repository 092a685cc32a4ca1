"""The app configuration, which registers the job types and signal receivers of datasets."""

from django.apps import AppConfig


class DatasetsConfig(AppConfig):
    name = "datasets"

    def ready(self) -> None:
        from datasets import receivers, tasks  # noqa: F401
        from datasets.jobs import register_job_types

        register_job_types(*tasks.JOB_TYPES)
