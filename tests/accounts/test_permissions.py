"""Check every route against the permission matrix, for every role."""

from dataclasses import replace

import pytest
from django.urls import get_resolver
from rest_framework.test import APIClient

from accounts.models import Researcher
from datasets.storage import files
from tests.accounts.permission_matrix import ADMIN, API, CALLS, NON_MEMBERS, READ, UNRESTRICTED
from tests.accounts.route_checker import RouteChecker
from tests.utils.challenges import create_challenge
from tests.utils.clients import UserClient
from tests.utils.factories import Tenant, generate_nonexistent_fields

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
ROUTES = sorted({call.route for call in CALLS})
RESTRICTED_CALLS = [call for call in CALLS if call.allowed is not UNRESTRICTED]


def iterate_views(patterns, namespace=""):
    """Yield the qualified URL name and the view of each of `patterns`, recursively."""
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            nested_namespace = f"{pattern.namespace}:" if pattern.namespace else ""
            yield from iterate_views(pattern.url_patterns, namespace + nested_namespace)
        else:
            yield f"{namespace}{pattern.name or pattern.pattern}", pattern.callback


@pytest.fixture(scope="module")
def tenant(workers):
    return Tenant()


@pytest.fixture(scope="module")
def other_tenant(workers):
    return Tenant()


@pytest.fixture(scope="module")
def checker(tenant, users, tmp_path_factory):
    """Depends on `users`, so that its copy of the stored files includes those of their challenge."""
    return RouteChecker(tenant, tmp_path_factory.mktemp("permissions") / "backup")


@pytest.fixture(scope="module")
def users(tenant, other_tenant):
    workspace = tenant.owner.workspace
    members = {role: UserClient(role).join_workspace(workspace, role) for role in ("editor", "viewer")}
    removed = UserClient("removed").join_workspace(workspace, "owner")
    operator = UserClient("operator")
    assert tenant.owner.delete(f"members/{removed.membership.pk}/").status_code == 204
    Researcher.objects.filter(pk=operator.researcher.pk).update(is_operator=True)
    removed_participant = tenant.challenge.add_participant("removed-participant")
    tenant.challenge.remove_participant(removed_participant)
    other_challenge = create_challenge(tenant.owner, tenant.dataset.pk, split=tenant.fields["split"])
    non_members = {
        "participant": tenant.participant,
        "removed_participant": removed_participant,
        "other_participant": other_challenge.add_participant("other-participant"),
        "removed": removed,
        "outsider": other_tenant.owner,
        "operator": operator,
        "anonymous": None,
    }
    return {"owner": tenant.owner, **members, **non_members}


def test_matrix_covers_every_route_and_api_method():
    views = dict(iterate_views(get_resolver().url_patterns))
    assert sorted(views) == ROUTES, "Add each new route to tests/accounts/permission_matrix.py."
    matrix_calls = {(call.route, call.method.lower()) for call in CALLS}
    routed_calls = {
        (route, method) for route, view in views.items() for method in getattr(view, "actions", ())
    }
    assert {(route, method) for route, method in routed_calls - matrix_calls if method != "head"} == set()


@pytest.mark.parametrize("route", ROUTES)
def test_route_allows_exactly_the_roles_in_the_matrix(route, checker, users):
    for call in (call for call in CALLS if call.route == route):
        for role, user in users.items():
            response = checker.send_call(call, user)
            label = f"{call} as {role}"
            assert response.status < 500, label
            if call.allowed is not UNRESTRICTED:
                assert response.is_denied == (role not in call.allowed), (label, response)
            if response.is_denied:
                assert not response.writes, label
            if role in NON_MEMBERS:
                assert not checker.find_leaks(call, response, role), label
            if role in NON_MEMBERS and call.allowed is not UNRESTRICTED and response.is_denied:
                nonexistent_fields = generate_nonexistent_fields(checker.tenant.fields)
                assert response == checker.send_call(call, user, nonexistent_fields), label


@pytest.mark.parametrize("route", ROUTES)
def test_unlisted_methods_neither_write_nor_leak(route, checker, users):
    matrix_calls = [call for call in CALLS if call.route == route]
    for method in set(METHODS) - {call.method for call in matrix_calls}:
        call = replace(matrix_calls[0], method=method, body={})
        # The most privileged role, and two types of non-member.
        for role in ("owner", "outsider", "anonymous"):
            response = checker.send_call(call, users[role])
            label = f"{call} as {role}"
            assert response.status < 500, label
            assert not response.writes or (method == "HEAD" and role in READ), label
            assert role in READ or not checker.find_leaks(call, response), label


def test_foreign_id_in_query_or_body_is_treated_as_nonexistent(checker, other_tenant):
    own_fields = other_tenant.fields
    foreign_fields = checker.tenant.fields
    nonexistent_fields = generate_nonexistent_fields(foreign_fields)
    for call in RESTRICTED_CALLS:
        for name in call.placeholders - {"secret"}:
            foreign_response, nonexistent_response = (
                checker.send_call(call, other_tenant.owner, own_fields, {**own_fields, name: fields[name]})
                for fields in (foreign_fields, nonexistent_fields)
            )
            assert foreign_response == nonexistent_response, (call, name)
            assert not foreign_response.writes, (call, name)
            assert not checker.find_leaks(call, foreign_response), (call, name)


def test_image_is_not_served_through_another_dataset(tenant, other_tenant):
    route = f"datasets/{other_tenant.dataset.pk}/pictures/{tenant.fields['picture']}/"
    assert other_tenant.owner.get(route).status_code == 404


def test_read_only_token_cannot_write_at_any_route(checker, tenant):
    token = tenant.owner.post("tokens/", name="Reading", read_only=True).json()["token"]
    for call in API:
        response = checker.send_call(call, tenant.owner, token=token)
        is_allowed = call.method == "GET" and "viewer" in call.allowed and call.route != "api:tokens"
        assert response.is_denied != is_allowed, call


def test_token_for_another_workspace_has_no_access(checker, tenant):
    other_workspace_id = tenant.owner.post("workspaces/", name="Other").json()["id"]
    token = tenant.owner.post("tokens/", name="Elsewhere", workspace=other_workspace_id).json()["token"]
    for call in API:
        response = checker.send_call(call, tenant.owner, token=token)
        assert response.is_denied or (call.method == "GET" and "outsider" in call.allowed), call
        assert not response.writes, call
        assert not checker.find_leaks(call, response), call


def test_non_member_gets_404_and_member_without_role_gets_403(users, tenant):
    route = f"datasets/{tenant.dataset.pk}/"
    statuses = [users[role].delete(route).status_code for role in ("viewer", "removed", "operator")]
    assert statuses == [403, 404, 404]
    assert APIClient().delete(f"/api/v1/{route}").status_code == 401


def test_admin_leaks_nothing_to_a_viewer(checker, users):
    for call in ADMIN:
        assert not checker.find_leaks(call, checker.send_call(call, users["viewer"])), call


def test_stored_files_are_not_served_directly(tenant):
    name = f"{tenant.dataset.storage_prefix}/pictures/{tenant.fields['picture']}"
    assert files.get_local_path(name).exists()
    for prefix in ("", "media/", "files/", "static/", "static/../files/"):
        assert tenant.owner.page_client.get(f"/{prefix}{name}").status_code == 404
