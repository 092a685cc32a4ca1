import json
import os
import subprocess
import sys

import pytest
from django.core.management import call_command
from django.test import Client

from linkage import limits
from tests.utils.clients import TokenClient
from tests.utils.factories import Tenant
from tests.utils.files import build_upload

JSON = "application/json"
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"
# The resources that a path's `id` can refer to. The first path segment is the resource's plural.
RESOURCES = (
    "workspace",
    "member",
    "invitation",
    "token",
    "dataset",
    "job",
    "solution",
    "analysis",
    "challenge",
)


def test_schema_is_valid_and_generates_without_warnings(database, tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    assert "/api/v1/datasets/{id}/solutions/" in Client().get("/api/v1/schema/").json()["paths"]


@pytest.mark.parametrize(
    ("method", "route", "body", "content_type", "status", "code"),
    [
        ("GET", "absent/", "", JSON, 404, "not_found"),
        ("GET", "datasets/7/", "", JSON, 404, "not_found"),
        ("GET", "datasets/?page=9", "", JSON, 404, "not_found"),
        ("GET", "datasets/?workspace=%00", "", JSON, 400, "invalid"),
        ("PUT", "datasets/", "{}", JSON, 405, "method_not_allowed"),
        ("POST", "schema/", "{}", JSON, 405, "method_not_allowed"),
        ("POST", "docs/", "{}", JSON, 405, "method_not_allowed"),
        ("POST", "workspaces/", "<name/>", "text/xml", 415, "unsupported_media_type"),
        ("POST", "workspaces/", "{", JSON, 400, "parse_error"),
        ("POST", "workspaces/", "[" * 100_000, JSON, 400, "parse_error"),
        ("POST", "workspaces/", "[]", JSON, 400, "invalid"),
        ("POST", "workspaces/", json.dumps({"name": "n" * 3_000_000}), JSON, 413, "too_large"),
        ("POST", "datasets/", "broken", "multipart/form-data", 400, "parse_error"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_error_has_the_same_format(owner, method, route, body, content_type, status, code):
    response = owner.client.generic(method, f"/api/v1/{route}", body, content_type)
    error = json.loads(response.content)
    assert (response.status_code, error["code"], list(error)) == (status, code, ["code", "detail", "fields"])


def test_invalid_field_is_reported_despite_lone_surrogate(owner):
    route = f"/api/v1/workspaces/{owner.workspace.pk}/invitations/"
    error = owner.client.generic("POST", route, r'{"role": "\ud800", "days": 0}', JSON).json()
    assert sorted(error["fields"]) == ["days", "role"]


def test_authentication_and_middleware_errors_have_the_same_format(owner):
    csrf_client = Client(enforce_csrf_checks=True)
    csrf_client.force_login(owner.researcher)
    responses = [
        Client().get("/api/v1/datasets/"),
        TokenClient("wrong").get("datasets/"),
        csrf_client.post("/api/v1/workspaces/", {"name": "New"}),
        owner.client.generic("POST", "/api/v1/datasets/", CONTENT_LENGTH=str(limits.UPLOAD_BYTES + 1)),
    ]
    assert [(response.status_code, response.json()["code"]) for response in responses] == [
        (401, "not_authenticated"),
        (401, "authentication_failed"),
        (403, "permission_denied"),
        (413, "too_large"),
    ]


def test_download_accepts_its_own_media_type(owner):
    route = f"/api/v1/datasets/{owner.add_dataset()}/truth/download/"
    assert owner.client.get(route, headers={"Accept": "text/csv"})["Content-Type"] == "text/csv"


def test_idempotency_key_repeats_response_only_for_same_content(owner):
    route = f"datasets/{owner.add_dataset()}/solutions/"

    def upload_solution(score):
        file = build_upload(f"source,target,score\n7,c,{score}\n")
        return owner.post(route, {"Idempotency-Key": "run"}, name="Run", file=file).json()

    assert upload_solution(1) == upload_solution(1) != upload_solution(2)


def build_fuzzing_config(fields):
    """Return a Schemathesis configuration with the ids in `fields`, so that permission checks pass."""
    ids = {"source": "source_id", "candidate": "target_id", "target": "target_id"}
    shared_parameters = {f"query.{name}": fields[field] for name, field in ids.items()}
    shared_parameters |= {"query.solution": fields["solution"], "query.versus": fields["versus"]}
    shared_parameters |= {"path.digest": fields["picture"], "path.number": 1, "path.table": "reasons"}
    lines = []
    for resource in RESOURCES:
        parameters = {**shared_parameters, "path.id": fields[resource]}
        entries = ", ".join(f'"{name}" = {json.dumps(value)}' for name, value in parameters.items())
        lines += [
            "[[operations]]",
            f'include-path-regex = "^/api/v1/{resource.replace("sis", "se")}s/"',
            f"parameters = {{{entries}}}",
        ]
    return "\n".join(lines)


@pytest.mark.long
def test_fuzzed_requests_cause_no_server_error_and_match_the_schema(server_url, tmp_path):
    """Set LINKY_FUZZ_EXAMPLES for a long run. Requests that would revoke the test's access are excluded."""
    tenant = Tenant()
    tenant.owner.set_job_limit(0)
    (tmp_path / "schemathesis.toml").write_text(build_fuzzing_config(tenant.fields))
    examples = os.environ.get("LINKY_FUZZ_EXAMPLES")
    # A long run generates request lines that the web server rejects with HTML, so it skips that check.
    long_options = ["--phases=coverage,fuzzing", f"-n{examples}", f"--checks={CHECKS}"]
    short_options = ["--phases=fuzzing", "-n3", f"--checks={CHECKS},content_type_conformance"]
    command = [
        sys.executable, "-m", "schemathesis.cli", "run", f"{server_url}/api/v1/schema/",
        *(long_options if examples else short_options),
        f"--header=Authorization: Bearer {tenant.owner.token}",
        "--exclude-method=DELETE", "--exclude-path-regex=leave|hand-over",
        "--generation-deterministic", "--suppress-health-check=all", "--no-color",
    ]  # fmt: skip
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(process.stdout, process.stderr)
    # Otherwise every worker would keep polling the workspace's queued jobs for the rest of the session.
    tenant.owner.delete(f"workspaces/{tenant.fields['workspace']}/")
    assert process.returncode == 0
    assert "passed" in process.stdout
