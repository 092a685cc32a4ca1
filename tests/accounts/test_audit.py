from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY, read_download


def get_audit_log(owner):
    return owner.get_json(f"workspaces/{owner.workspace.pk}/audit/")["results"][::-1]


def test_membership_and_token_events_are_logged_with_their_actor(owner, outsider):
    invitations_route = f"workspaces/{owner.workspace.pk}/invitations/"
    owner.delete(f"invitations/{owner.post(invitations_route).json()['id']}/")
    outsider.post("invitations/accept/", secret=owner.post(invitations_route).json()["url"].split("/")[-2])
    member = outsider.researcher.memberships.get(workspace=owner.workspace)
    owner.patch(f"members/{member.pk}/", role="editor")
    outsider.delete(f"tokens/{outsider.post('tokens/', name='Cluster').json()['id']}/")
    owner.delete(f"members/{member.pk}/")
    leaver = UserClient("leaver").join_workspace(owner.workspace, "viewer")
    leaver.post(f"workspaces/{owner.workspace.pk}/leave/")
    assert [(entry["actor"].split("-")[0], entry["action"]) for entry in get_audit_log(owner)] == [
        ("owner", "token.created"),
        ("owner", "invitation.created"),
        ("owner", "invitation.withdrawn"),
        ("owner", "invitation.created"),
        ("outsider", "member.joined"),
        ("owner", "member.changed"),
        ("outsider", "token.created"),
        ("outsider", "token.revoked"),
        ("owner", "member.removed"),
        ("leaver", "member.left"),
    ]
    assert get_audit_log(owner)[-1]["token"] == "Tests"


def test_truth_changes_downloads_and_deletions_are_logged(owner):
    dataset_id = owner.add_dataset()
    dataset_route = f"datasets/{dataset_id}/"
    solution_route = f"solutions/{owner.add_solution(dataset_id, DATA_DIRECTORY / 'runs' / 'clean.csv')}/"
    owner.post(f"{dataset_route}truth/", pairs=[{"source": "7", "target": "c"}])
    for route in (dataset_route, f"{dataset_route}truth/", solution_route):
        read_download(owner.get(f"{route}download/"))
    owner.wait_for_success(
        owner.post(f"{dataset_route}identities/erase/", identities=[{"side": "target", "id": "c"}])
    )
    assert "version 2, 1 changed" in owner.page_client.get(f"/workspaces/{owner.workspace.pk}/audit/").text
    owner.delete(solution_route)
    owner.delete(dataset_route)
    entries = get_audit_log(owner)[1:]
    assert [entry["action"] for entry in entries] == [
        "dataset.imported",
        "truth.changed",
        "dataset.downloaded",
        "truth.downloaded",
        "solution.downloaded",
        "identity.erased",
        "solution.deleted",
        "dataset.deleted",
    ]
    assert {entry["subject"] for entry in entries} == {""}
    assert entries[-1]["subject_id"] == dataset_id


def test_token_for_another_workspace_is_not_logged(owner):
    other_workspace_id = owner.post("workspaces/", name="Other").json()["id"]
    owner.post("tokens/", name="Elsewhere", workspace=other_workspace_id)
    assert [entry["subject"] for entry in get_audit_log(owner)] == ["Tests"]
