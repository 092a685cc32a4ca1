"""The app configuration of the inspector and the analyses."""

from django.apps import AppConfig


class VizConfig(AppConfig):
    """Registers the job types and the signal receivers of the inspector and the analyses."""

    name = "viz"

    def ready(self) -> None:
        from datasets.jobs import register_job_types
        from viz import receivers, tasks  # noqa: F401

        register_job_types(*tasks.JOB_TYPES)
