"""In-process clients that act as a researcher, through the API or the pages."""

import uuid

from django.test import Client
from rest_framework.test import APIClient

from accounts.models import Researcher, Workspace
from accounts.services.tokens import issue_token
from tests.utils.files import DATA_DIRECTORY, build_upload, build_zip
from tests.utils.wait import wait_until

PASSWORD = "a long test password"


class TokenClient:
    """An API client that authenticates with `token`. Routes are relative to /api/v1/."""

    def __init__(self, token):
        self.token = token
        self.client = APIClient(headers={"Authorization": f"Bearer {token}"})

    def get(self, route, **query):
        return self.client.get(f"/api/v1/{route}", query)

    def get_json(self, route, **query):
        response = self.get(route, **query)
        assert response.status_code == 200, response.content
        return response.json()

    def post(self, route, headers=None, **body):
        body_format = "multipart" if "file" in body else "json"
        return self.client.post(f"/api/v1/{route}", body, format=body_format, headers=headers)

    def patch(self, route, **body):
        return self.client.patch(f"/api/v1/{route}", body, format="json")

    def delete(self, route):
        return self.client.delete(f"/api/v1/{route}")

    def wait_for_job(self, response, timeout=60):
        """Wait until the job of the 202 `response` finishes, and return the job."""
        assert response.status_code == 202, response.content
        route = f"jobs/{response.json()['job']}/"
        return wait_until(lambda: (job := self.get_json(route))["finished"] and job, timeout)

    def wait_for_success(self, response, timeout=60):
        """Assert that the job of the 202 `response` succeeds, and return the created object's id."""
        job = self.wait_for_job(response, timeout)
        assert job["state"] == "done", job["error"]
        return response.json()["id"]

    def wait_for_all_jobs(self):
        """Wait until no job is queued or running."""
        wait_until(lambda: all(job["finished"] for job in self.get_json("jobs/")["results"]))

    def submit_dataset(self, content=DATA_DIRECTORY / "tiny", name="Tiny", **fields):
        return self.post(
            "datasets/", name=name, file=build_upload(build_zip(content), "dataset.zip"), **fields
        )

    def add_dataset(self, content=DATA_DIRECTORY / "tiny", name="Tiny", **fields):
        return self.wait_for_success(self.submit_dataset(content, name, **fields))

    def submit_solution(self, dataset, content=None, name="Solution", **fields):
        """Upload `content` (a path or CSV text) as a solution, or run the baseline if it is None."""
        source_fields = {"file": build_upload(content)} if content else {"method": "baseline"}
        return self.post(f"datasets/{dataset}/solutions/", name=name, **source_fields, **fields)

    def add_solution(self, dataset, content=None, name="Solution", **fields):
        return self.wait_for_success(self.submit_solution(dataset, content, name, **fields))


class UserClient(TokenClient):
    """A new researcher with a private workspace, a token, and a logged-in `page_client`."""

    def __init__(self, name="researcher"):
        self.researcher = Researcher.objects.create_user(f"{name}-{uuid.uuid4().hex[:8]}", password=PASSWORD)
        self.workspace = self.researcher.memberships.get().workspace
        super().__init__(issue_token(self.researcher, "Tests")[1])
        self.page_client = Client()
        self.page_client.force_login(self.researcher)

    def join_workspace(self, workspace, role):
        self.membership = self.researcher.memberships.create(workspace=workspace, role=role)
        return self

    def set_job_limit(self, max_running_jobs):
        """Set the workspace's concurrency limit. With `max_running_jobs` of 0, its jobs stay queued."""
        Workspace.objects.filter(pk=self.workspace.pk).update(running_jobs=max_running_jobs)
