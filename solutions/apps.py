"""The app configuration of solutions."""

from django.apps import AppConfig


class SolutionsConfig(AppConfig):
    """Registers the job types and the signal receivers of solutions."""

    name = "solutions"

    def ready(self) -> None:
        from datasets.jobs import register_job_types
        from solutions import receivers, tasks  # noqa: F401

        register_job_types(*tasks.JOB_TYPES)
