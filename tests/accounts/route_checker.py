"""Send the calls of the permission matrix, and record what each one reveals and writes."""

import re
import shutil
from dataclasses import dataclass
from itertools import count
from urllib.parse import urlencode

from django.db import connection, transaction
from rest_framework.test import APIClient

from datasets.storage import files
from tests.accounts.permission_matrix import fill_placeholders
from tests.utils.files import build_upload

# The operator's pages and an invitation show a workspace's name and id, but none of its content.
WORKSPACE_NAMING_ROUTES = ("admin:accounts_workspace", "admin:autocomplete", "join", "api:accept")
# The fields of the tenant that its participant may see.
PARTICIPANT_FIELDS = ("challenge", "participant", "submission", "submission_job")
# Writes that any request may make: sessions, login rate limits and a token's time of last use.
IGNORED_WRITES = re.compile('django_session|linky_cache|SET "last_used"')


@dataclass(frozen=True)
class RecordedResponse:
    status: int
    # The body and the Location header, without the values that the request itself contained.
    text: str
    redirects_to_login: bool
    writes: tuple

    @property
    def is_denied(self):
        return self.redirects_to_login or self.status >= 400


class RouteChecker:
    """Send calls to the workspace of `tenant`. Each is rolled back, so that all see the same state."""

    def __init__(self, tenant, backup_directory):
        self.tenant = tenant
        self.client = APIClient()
        self.request_counter = count()
        self.prefix = tenant.dataset.storage_prefix
        shutil.copytree(files.get_local_directory(self.prefix), backup_directory / self.prefix)
        self.backup_paths = {name: backup_directory / name for name in files.list_files(self.prefix)}

    def send_call(self, call, user, path_fields=None, data_fields=None, token=None):
        """Send `call` as `user`, with `path_fields` in its path and `data_fields` in its query and body."""
        path_fields = path_fields or self.tenant.fields
        data_fields = data_fields or path_fields
        path = call.build_path(path_fields)
        url = f"{path}?{urlencode(fill_placeholders(call.query, data_fields))}"
        body = fill_placeholders(call.body, data_fields)
        is_api = call.route.startswith("api:")
        if "file" in body:
            body["file"] = build_upload(body["file"])
        self.client.cookies.clear()
        self.client.credentials()
        if user and is_api:
            self.client.credentials(HTTP_AUTHORIZATION=f"Bearer {token or user.token}")
        elif user:
            self.client.cookies["sessionid"] = user.page_client.cookies["sessionid"].value
        body_format = "json" if is_api and "file" not in body else "multipart"
        options = {"data": body, "format": body_format} if body else {}
        response, writes = self._send_and_roll_back(call.method, url, options)

        location = response.get("Location", "")
        text = (response.getvalue().decode(errors="replace") + location).replace(path, "")
        sent_values = [path_fields[name] for name in call.path_args if name in path_fields]
        sent_values += [data_fields[name] for name in call.placeholders]
        # Short values, such as a researcher's primary key, can occur in the text by coincidence.
        for value in sorted((value for value in sent_values if len(value) > 6), key=len, reverse=True):
            text = text.replace(value, "")
        text = re.sub(r'(csrfmiddlewaretoken" value|csrf-token" content)="\w+"', "", text)
        return RecordedResponse(response.status_code, text, "/login/" in location, writes)

    def find_leaks(self, call, response, role=None):
        """Return the names of the tenant's fields that occur in `response`, and that `role` may not see."""
        private_fields = {**self.tenant.fields, "name": self.tenant.name}
        del private_fields["researcher"]
        for name in PARTICIPANT_FIELDS if role == "participant" else ():
            del private_fields[name]
        if call.route.startswith(WORKSPACE_NAMING_ROUTES) and not response.is_denied:
            del private_fields["name"], private_fields["workspace"]
        return [name for name, value in private_fields.items() if value in response.text]

    def _send_and_roll_back(self, method, url, options):
        writes = []

        def record_writes(execute, sql, *args):
            if re.match("INSERT|UPDATE|DELETE", sql) and not IGNORED_WRITES.search(sql):
                writes.append(sql)
            return execute(sql, *args)

        send_request = getattr(self.client, method.lower())
        with transaction.atomic(), connection.execute_wrapper(record_writes):
            # A new client IP address for each request avoids the login rate limits.
            response = send_request(url, REMOTE_ADDR=f"2001:db8:{next(self.request_counter):x}::1", **options)
            transaction.set_rollback(True)
        if any(sql.startswith("DELETE") for sql in writes):
            stored_names = files.list_files(self.prefix)
            files.upload_files(
                {name: path for name, path in self.backup_paths.items() if name not in stored_names}
            )
        return response, tuple(writes)
