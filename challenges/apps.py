from django.apps import AppConfig


class ChallengesConfig(AppConfig):
    """Registers the job types, the signal receivers and the guest role of challenges."""

    name = "challenges"

    def ready(self) -> None:
        from accounts.guests import GUEST_ROLES
        from challenges import receivers, tasks  # noqa: F401
        from challenges.services import participants
        from datasets.jobs import register_job_types

        register_job_types(*tasks.JOB_TYPES)
        GUEST_ROLES[participants.ROLE_NAME] = participants.PARTICIPANT_ROLE
