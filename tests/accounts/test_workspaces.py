import uuid

import pytest
from django.test import Client
from django.utils import timezone

from accounts.models import Invitation, Researcher
from accounts.services.workspaces import MAX_OWNED_WORKSPACES
from tests.utils.clients import PASSWORD, UserClient


def create_invitation(owner, role="editor"):
    return owner.post(f"workspaces/{owner.workspace.pk}/invitations/", role=role).json()


def accept_invitation(user, invitation):
    return user.post("invitations/accept/", secret=invitation["url"].split("/")[-2])


def get_roles(user, workspace):
    members = user.get_json(f"workspaces/{workspace.pk}/members/")["results"]
    return {member["researcher"].split("-")[0]: member["role"] for member in members}


def sign_up(client):
    """Submit the sign-up form, and return the new researcher or None."""
    name = f"newcomer-{uuid.uuid4().hex[:8]}"
    client.post("/accounts/signup/", {"username": name, "password1": PASSWORD, "password2": PASSWORD})
    return Researcher.objects.filter(username=name).first()


def test_invitation_adds_one_researcher_with_its_role(owner, outsider):
    invitation = create_invitation(owner)
    assert accept_invitation(outsider, invitation).json()["role"] == "editor"
    assert accept_invitation(UserClient(), invitation).status_code == 404
    assert get_roles(owner, owner.workspace) == {"owner": "owner", "outsider": "editor"}


def test_invitation_link_is_shown_once_and_not_stored(owner):
    secret = create_invitation(owner)["url"].split("/")[-2]
    assert secret not in owner.get(f"workspaces/{owner.workspace.pk}/invitations/").text
    assert secret not in str(owner.workspace.invitations.values().get())


def test_existing_member_keeps_role_and_does_not_consume_invitation(owner, outsider):
    invitation = create_invitation(owner, "viewer")
    assert accept_invitation(owner, invitation).json()["role"] == "owner"
    assert accept_invitation(outsider, invitation).json()["role"] == "viewer"


@pytest.mark.parametrize("reason", ["expired", "withdrawn", "inviter demoted", "inviter suspended"])
def test_invitation_becomes_invalid(owner, outsider, reason):
    invitation = create_invitation(owner)
    if reason == "expired":
        Invitation.objects.filter(pk=invitation["id"]).update(expires=timezone.now())
    elif reason == "withdrawn":
        owner.delete(f"invitations/{invitation['id']}/")
    elif reason == "inviter demoted":
        member = UserClient().join_workspace(owner.workspace, "viewer")
        owner.post(f"members/{member.membership.pk}/hand-over/")
    else:
        Researcher.objects.filter(pk=owner.researcher.pk).update(is_active=False)
    assert accept_invitation(outsider, invitation).status_code == 404
    assert Client().get(invitation["url"]).status_code == 404


def test_sign_up_is_closed_without_invitation(database):
    assert "by invitation" in Client().get("/accounts/signup/").text
    assert not sign_up(Client())


def test_open_signup_setting_allows_sign_up(database, settings):
    settings.LINKY_OPEN_SIGNUP = True
    assert [membership.role for membership in sign_up(Client()).memberships.all()] == ["owner"]


def test_invitation_opened_twice_creates_one_account(owner):
    url = create_invitation(owner, "viewer")["url"]
    first = Client()
    second = Client()
    assert [client.get(url).status_code for client in (first, second)] == [200, 200]
    assert sign_up(first).memberships.count() == 2
    assert not sign_up(second)
    assert get_roles(owner, owner.workspace) == {"owner": "owner", "newcomer": "viewer"}
    assert first.get(f"/workspaces/{owner.workspace.pk}/").status_code == 200


def test_member_can_leave_or_be_removed(owner):
    leaver, removed = (UserClient().join_workspace(owner.workspace, "editor") for _ in range(2))
    assert leaver.post(f"workspaces/{owner.workspace.pk}/leave/").status_code == 204
    assert owner.delete(f"members/{removed.membership.pk}/").status_code == 204
    assert get_roles(owner, owner.workspace) == {"owner": "owner"}


def test_ownership_transfer_makes_previous_owner_an_editor(owner):
    new_owner = UserClient("successor").join_workspace(owner.workspace, "viewer")
    assert owner.post(f"members/{new_owner.membership.pk}/hand-over/").status_code == 204
    assert get_roles(new_owner, owner.workspace) == {"owner": "editor", "successor": "owner"}


def test_last_owner_cannot_leave_or_be_demoted(owner):
    UserClient("editor").join_workspace(owner.workspace, "editor")
    own_route = f"members/{owner.researcher.memberships.get().pk}/"
    responses = [
        owner.post(f"workspaces/{owner.workspace.pk}/leave/"),
        owner.delete(own_route),
        owner.patch(own_route, role="viewer"),
        owner.post(f"{own_route}hand-over/"),
    ]
    assert [response.status_code for response in responses] == [400] * 4
    assert get_roles(owner, owner.workspace) == {"owner": "owner", "editor": "editor"}


def test_upload_does_not_default_to_shared_workspace(owner):
    UserClient().join_workspace(owner.workspace, "viewer")
    assert "workspace is required" in owner.submit_dataset().json()["detail"]
    private_workspace_id = owner.post("workspaces/", name="Private").json()["id"]
    assert owner.get_json(f"datasets/{owner.add_dataset()}/")["workspace"] == private_workspace_id


def test_number_of_owned_workspaces_is_limited(owner):
    statuses = [owner.post("workspaces/", name="More").status_code for _ in range(MAX_OWNED_WORKSPACES)]
    assert statuses == [201] * (MAX_OWNED_WORKSPACES - 1) + [400]
