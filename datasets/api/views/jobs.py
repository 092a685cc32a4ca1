"""The viewset for background jobs."""

from collections.abc import Iterable
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets import jobs
from datasets.api.serializers.jobs import JobQuerySerializer, JobScopeSerializer, JobSerializer
from datasets.jobs.registry import JOB_TYPES
from datasets.jobs.series import get_series_jobs
from datasets.models import Job
from datasets.signals import deletion_requested


class JobViewSet(BaseViewSet):
    serializer_class = JobSerializer

    @extend_schema(parameters=[JobQuerySerializer])
    def list(self, request: Request) -> Response:
        """List the jobs of your workspaces."""
        params = self.validate_query(JobQuerySerializer)
        queryset = Job.objects.restrict(self.researcher, Action.READ).filter(**params)
        return self.build_page_response(queryset, JobSerializer)

    def retrieve(self, request: Request, id: UUID) -> Response:
        """Return the job's state and progress. A participant may read the jobs of their submissions."""
        job = Job.objects.filter(pk=id).first()
        if job and JOB_TYPES[job.kind].is_visible_to_guest(self.researcher, job):
            return Response({**JobSerializer(job).data, "workspace": None, "dataset": None})
        return Response(JobSerializer(Job.objects.get_or_404(self.researcher, Action.READ, pk=id)).data)

    @extend_schema(parameters=[JobScopeSerializer])
    def destroy(self, request: Request, id: UUID) -> Response:
        """Dismiss a finished job, or the failed jobs of its series."""
        for job in self._select_jobs(id, [Job.State.FAILED]):
            jobs.dismiss_job(job)
        return Response(status=204)

    @extend_schema(request=None, parameters=[JobScopeSerializer])
    @action(detail=True, methods=["post"], url_path="cancel", url_name="job-cancel")
    def cancel_job(self, request: Request, id: UUID) -> Response:
        """Cancel the job. A finished job is left unchanged."""
        for job in self._select_jobs(id, Job.ACTIVE):
            jobs.cancel_job(job)
        return self.retrieve(request, id)

    def _select_jobs(self, id: UUID, states: Iterable[str]) -> Iterable[Job]:
        """Return the job `id` or, if the query has `series`, the jobs of its series that are in `states`."""
        job = Job.objects.get_or_404(self.researcher, Action.CHANGE, pk=id)
        is_series = self.validate_query(JobScopeSerializer)["series"]
        selected_jobs = list(get_series_jobs(job).filter(state__in=states)) if is_series else [job]
        for selected_job in selected_jobs:
            deletion_requested.send(Job, instance=selected_job, researcher=self.researcher)
        return selected_jobs
