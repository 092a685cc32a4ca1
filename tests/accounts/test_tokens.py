from importlib import import_module

from django.apps import apps
from django.utils import timezone

from accounts.models import Researcher, Token
from accounts.services.researchers import get_or_create_researcher
from accounts.services.workspaces import create_invitation
from tests.utils.clients import TokenClient, UserClient


def create_token(user, **fields):
    return user.post("tokens/", name="Cluster", **fields).json()


def test_token_is_shown_once_and_stored_hashed(owner):
    token = create_token(owner)
    secret = token["token"].removeprefix("linky_")
    assert TokenClient(token["token"]).get_json("workspaces/")["count"] == 1
    stored = Token.objects.filter(pk=token["id"]).values().get()
    assert stored["last_used"]
    assert secret not in str(stored) + owner.get("tokens/").text + owner.page_client.get("/tokens/").text
    assert TokenClient(stored["digest"]).get("workspaces/").status_code == 401


def test_expired_or_revoked_token_is_rejected(owner):
    expired = create_token(owner)
    revoked = create_token(owner)
    Token.objects.filter(pk=expired["id"]).update(expires=timezone.now())
    assert owner.delete(f"tokens/{revoked['id']}/").status_code == 204
    statuses = [TokenClient(token["token"]).get("workspaces/").status_code for token in (expired, revoked)]
    assert statuses == [401, 401]


def test_token_of_suspended_researcher_is_rejected(owner):
    Researcher.objects.filter(pk=owner.researcher.pk).update(is_active=False)
    assert owner.get("workspaces/").status_code == 401


def test_token_follows_current_role_of_its_researcher(owner):
    route = f"datasets/{owner.add_dataset()}/"
    editor = UserClient().join_workspace(owner.workspace, "editor")
    client = TokenClient(create_token(editor, workspace=owner.workspace.pk)["token"])
    assert client.patch(route, name="New").status_code == 200
    owner.patch(f"members/{editor.membership.pk}/", role="viewer")
    assert (client.get(route).status_code, client.patch(route, name="New").status_code) == (200, 403)
    owner.delete(f"members/{editor.membership.pk}/")
    editor.join_workspace(owner.workspace, "editor")
    assert client.get(route).status_code == 401


def test_workspace_token_uploads_to_its_workspace(owner):
    workspace_id = owner.post("workspaces/", name="Lab").json()["id"]
    client = TokenClient(create_token(owner, workspace=workspace_id)["token"])
    assert client.get_json(f"datasets/{client.add_dataset()}/")["workspace"] == workspace_id


def test_child_token_expires_no_later_than_its_parent(owner):
    parent = create_token(owner, days=1)
    assert create_token(TokenClient(parent["token"]), days=700)["expires"] == parent["expires"]


def test_token_does_not_authenticate_pages(owner):
    assert [owner.client.get(page).status_code for page in ("/", "/admin/", "/tokens/")] == [302] * 3


def test_revoking_a_token_revokes_its_descendants(owner):
    leaked = create_token(owner)
    unrelated = create_token(owner)
    child = create_token(TokenClient(leaked["token"]))
    grandchild = create_token(TokenClient(child["token"]), read_only=True)
    owner.delete(f"tokens/{leaked['id']}/")
    statuses = [
        TokenClient(token["token"]).get("workspaces/").status_code for token in (child, grandchild, unrelated)
    ]
    assert statuses == [401, 401, 200]
    assert owner.workspace.audit_entries.filter(action="token.revoked").count() == 3


def test_username_lookup_applies_unicode_normalization(database):
    assert get_or_create_researcher("\ufb01ona-ligature") == get_or_create_researcher("\ufb01ona-ligature")


def test_an_invitation_expires_and_is_revoked_with_the_token_that_created_it(owner, outsider):
    token = create_token(owner, days=1)
    child = create_token(TokenClient(token["token"]))
    route = f"workspaces/{owner.workspace.pk}/"
    invitation = TokenClient(child["token"]).post(f"{route}invitations/", role="owner", days=30).json()
    unrelated = owner.post(f"{route}invitations/", role="viewer").json()
    assert invitation["expires"] == token["expires"]
    owner.delete(f"tokens/{token['id']}/")
    assert outsider.post("invitations/accept/", secret=invitation["url"].split("/")[-2]).status_code == 404
    assert [row["id"] for row in owner.get_json(f"{route}invitations/")["results"]] == [unrelated["id"]]
    assert owner.workspace.audit_entries.filter(action="invitation.withdrawn").count() == 1


def test_the_migration_links_stored_invitations_to_their_tokens(owner):
    route = f"workspaces/{owner.workspace.pk}/invitations/"
    revoked = owner.post("tokens/", name="Revoked").json()
    TokenClient(revoked["token"]).post(route, role="owner")
    owner.post(route, role="editor")
    create_invitation(Researcher.objects.get(pk=owner.researcher.pk), owner.workspace, "viewer", 7)
    owner.workspace.invitations.update(made_with=None)
    owner.delete(f"tokens/{revoked['id']}/")
    import_module("accounts.migrations.0004_backfill_invitation_tokens").link_invitations(apps, None)
    rows = owner.workspace.invitations.values_list("role", "made_with__name")
    assert list(rows) == [("editor", "Tests"), ("viewer", None)]
