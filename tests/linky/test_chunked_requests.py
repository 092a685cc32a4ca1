"""Requests with `Transfer-Encoding: chunked`, which `requests` sends if the body is an iterator."""

import io
import json

import pytest
import requests
from django.core.wsgi import get_wsgi_application
from django.test import RequestFactory
from urllib3 import encode_multipart_formdata

from linky.server.chunked import accept_chunked_bodies
from tests.utils.files import DATA_DIRECTORY, build_zip


@pytest.fixture
def post_chunked(server_url, owner):
    def post_chunked(route, body, content_type):
        session = requests.Session()
        session.trust_env = False
        headers = {"Authorization": f"Bearer {owner.token}", "Content-Type": content_type}
        chunks = (body[offset : offset + 500] for offset in range(0, len(body), 500))
        response = session.post(f"{server_url}/api/v1/{route}", chunks, headers=headers, timeout=120)
        assert response.request.headers["Transfer-Encoding"] == "chunked"
        return response

    return post_chunked


def test_a_chunked_upload_is_imported(post_chunked, owner):
    fields = {"file": ("tiny.zip", build_zip(DATA_DIRECTORY / "tiny")), "name": "Chunked"}
    dataset_id = owner.wait_for_success(post_chunked("datasets/", *encode_multipart_formdata(fields)))
    dataset = owner.get_json(f"datasets/{dataset_id}/")
    assert (dataset["name"], dataset["counts"]["source"]["identities"]) == ("Chunked", 4)


def test_a_chunked_json_body_is_parsed_up_to_the_size_limit(post_chunked, settings):
    body = json.dumps({"name": "Chunked"}).encode()
    assert post_chunked("workspaces/", body, "application/json").json()["name"] == "Chunked"
    response = post_chunked(
        "workspaces/", body.ljust(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1), "application/json"
    )
    assert (response.status_code, response.json()["code"]) == (413, "too_large")


def test_a_chunked_upload_above_the_limit_is_rejected_and_deleted(owner, settings, monkeypatch):
    monkeypatch.setattr("linkage.limits.UPLOAD_BYTES", 3_000_000)
    body, content_type = encode_multipart_formdata({"name": "Large", "file": ("large.zip", bytes(4_000_000))})
    environ = RequestFactory().post("/api/v1/datasets/").environ | {
        "wsgi.input": io.BytesIO(body),
        "CONTENT_TYPE": content_type,
        "CONTENT_LENGTH": "",
        "HTTP_TRANSFER_ENCODING": "chunked",
        "HTTP_AUTHORIZATION": f"Bearer {owner.token}",
    }
    response = accept_chunked_bodies(get_wsgi_application())(environ, lambda *args: None)
    assert response.status_code == 413
    assert json.loads(response.content)["detail"].startswith("An upload may be at most")
    assert list(settings.FILE_UPLOAD_TEMP_DIR.glob("*.upload.zip")) == []
