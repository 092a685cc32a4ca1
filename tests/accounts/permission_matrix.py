"""The roles that may access each route. test_permissions.py fails if a route is missing from this matrix.

An entry gives the URL name, the allowed roles, the path arguments, and then the query or body. Path arguments
are keys of `Tenant.fields`. In a query or a body, write such a key as the placeholder "{field}": each
placeholder is also tested with another tenant's value.
"""

import json
import re
from dataclasses import dataclass
from functools import partial

from django.urls import reverse

PARTICIPANT = frozenset({"participant"})
NON_MEMBERS = PARTICIPANT | {
    "removed", "outsider", "operator", "anonymous", "removed_participant", "other_participant"
}  # fmt: skip
MANAGE = frozenset({"owner"})
CHANGE = MANAGE | {"editor"}
READ = CHANGE | {"viewer"}
PUBLIC = READ | NON_MEMBERS
LOGGED_IN = PUBLIC - {"anonymous"}
OPERATOR = frozenset({"operator"})
NO_ROLES = frozenset()
# The route serves no workspace data, and its response depends on the session's login state.
UNRESTRICTED = None

PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Call:
    method: str
    route: str
    allowed: frozenset | None
    path_args: tuple
    query: dict
    body: dict

    @property
    def placeholders(self):
        return set(PLACEHOLDER.findall(json.dumps([self.query, self.body])))

    def build_path(self, fields):
        """Return the URL path, replacing each path argument that is a key of `fields` with its value."""
        return reverse(self.route, args=[fields.get(argument, argument) for argument in self.path_args])


def fill_placeholders(value, fields):
    """Return the JSON `value` with each placeholder replaced by its entry in `fields`."""
    return json.loads(PLACEHOLDER.sub(lambda match: fields[match[1]], json.dumps(value)))


def build_call(method, route, allowed, /, *path_args, query=None, **data):
    """Return a `Call` that sends `data` as its query for GET, and as its body otherwise."""
    if method == "GET":
        return Call(method, route, allowed, path_args, query=data, body={})
    return Call(method, route, allowed, path_args, query=query or {}, body=data)


get = partial(build_call, "GET")
post = partial(build_call, "POST")
patch = partial(build_call, "PATCH")
delete = partial(build_call, "DELETE")

PAIR = {"source": "{source_id}", "target": "{target_id}"}
SOLUTION_QUERY = {"solution": "{solution}", "split": "{split}"}

PAGES = [
    get("health", PUBLIC),
    get("workspaces", LOGGED_IN),
    get("workspace", READ, "workspace"),
    get("audit", MANAGE, "workspace"),
    get("tokens", LOGGED_IN),
    get("join", PUBLIC, "secret"),
    get("datasets", LOGGED_IN),
    get("dataset", READ, "dataset"),
    get("preview", READ, "waiting"),
    get("leaderboard", READ, "dataset", split="{split}"),
    get("solution", READ, "solution"),
    get("leaderboard", READ, "dataset", solutions="{solution}"),
    get("series", READ, "dataset"),
    get("results", READ, "workspace"),
    get("why", READ, "dataset", solution="{solution}"),
    get("aliases", READ, "dataset", name="{source_id}"),
    get("analyses", READ, "dataset"),
    get("analysis", READ, "analysis"),
    get("analysis-table", READ, "analysis", "reasons", identity="{source_id}"),
    get("challenges", LOGGED_IN),
    get("challenge", READ | PARTICIPANT, "challenge"),
    get("dataset-challenges", READ, "dataset"),
    get("inspector", READ, "dataset", solution="{solution}"),
]

API = [
    get("api:schema", PUBLIC),
    get("api:docs", PUBLIC),
    get("api:workspaces", LOGGED_IN),
    post("api:workspaces", LOGGED_IN, name="New"),
    get("api:workspace", READ, "workspace"),
    patch("api:workspace", MANAGE, "workspace", name="New"),
    delete("api:workspace", MANAGE, "workspace"),
    get("api:audit", MANAGE, "workspace"),
    post("api:leave", READ, "workspace"),
    get("api:members", READ, "workspace"),
    patch("api:member", MANAGE, "member", role="owner"),
    delete("api:member", MANAGE, "member"),
    post("api:hand-over", MANAGE, "member"),
    get("api:invitations", MANAGE, "workspace"),
    post("api:invitations", MANAGE, "workspace", role="owner"),
    delete("api:invitation", MANAGE, "invitation"),
    post("api:accept", LOGGED_IN, secret="{secret}"),
    get("api:tokens", LOGGED_IN),
    post("api:tokens", READ, name="New", workspace="{workspace}"),
    delete("api:token", MANAGE, "token"),
    get("api:datasets", LOGGED_IN),
    get("api:datasets", LOGGED_IN, workspace="{workspace}"),
    post("api:datasets", CHANGE, name="New", file="zip", workspace="{workspace}"),
    get("api:dataset", READ, "dataset"),
    patch("api:dataset", CHANGE, "dataset", name="New"),
    delete("api:dataset", CHANGE, "waiting"),
    # This dataset has a challenge.
    delete("api:dataset", MANAGE, "dataset"),
    get("api:dataset-download", READ, "dataset"),
    post("api:dataset-preview", CHANGE, "waiting"),
    post("api:dataset-import", CHANGE, "waiting"),
    post("api:dataset-parts", CHANGE, "dataset", file="table"),
    get("api:solution-results", READ, "solution", split="{split}"),
    get("api:identities", READ, "dataset", q="{source_id}"),
    post("api:erase", CHANGE, "dataset", identities=[{"side": "source", "id": "{source_id}"}]),
    get("api:picture", READ, "dataset", "picture"),
    get("api:truth", READ, "dataset"),
    post("api:truth", CHANGE, "dataset", pairs=[PAIR]),
    post("api:truth-upload", CHANGE, "dataset", file="table"),
    get("api:truth-download", READ, "dataset"),
    post("api:propose-from-bios", CHANGE, "dataset"),
    get("api:truth-versions", READ, "dataset"),
    get("api:truth-version", READ, "dataset", 1),
    post("api:truth-revert", CHANGE, "dataset", 1),
    get("api:jobs", LOGGED_IN),
    get("api:jobs", LOGGED_IN, workspace="{workspace}"),
    get("api:jobs", LOGGED_IN, dataset="{dataset}"),
    get("api:job", READ, "job"),
    delete("api:job", CHANGE, "job"),
    post("api:job-cancel", CHANGE, "job"),
    get("api:job", READ | PARTICIPANT, "submission_job"),
    delete("api:job", MANAGE, "submission_job"),
    post("api:job-cancel", MANAGE, "submission_job"),
    get("api:solution", READ, "submission"),
    get("api:solution-results", READ, "submission"),
    delete("api:solution", MANAGE, "submission"),
    get("api:dataset-challenges", READ, "dataset"),
    post("api:dataset-challenges", MANAGE, "dataset", name="New", split="{split}"),
    get("api:challenges", LOGGED_IN),
    get("api:challenge", READ | PARTICIPANT, "challenge"),
    patch("api:challenge", MANAGE, "challenge", name="New"),
    delete("api:challenge", MANAGE, "challenge"),
    post("api:challenge-close", MANAGE, "challenge"),
    get("api:challenge-download", READ | PARTICIPANT, "challenge"),
    get("api:challenge-leaderboard", READ | PARTICIPANT, "challenge"),
    get("api:challenge-invitations", MANAGE, "challenge"),
    post("api:challenge-invitations", MANAGE, "challenge"),
    get("api:challenge-team", PARTICIPANT, "challenge"),
    patch("api:challenge-team", PARTICIPANT, "challenge", team="New"),
    get("api:submissions", READ | PARTICIPANT, "challenge"),
    post("api:submissions", PARTICIPANT, "challenge", name="New", file="table"),
    get("api:participants", READ, "challenge"),
    delete("api:participant", MANAGE, "participant"),
    get("api:methods", LOGGED_IN),
    get("api:analysis-kinds", LOGGED_IN),
    get("api:analyses", READ, "dataset"),
    post("api:analyses", CHANGE, "dataset", kind="friends", solution="{solution}"),
    get("api:analysis", READ, "analysis"),
    delete("api:analysis", CHANGE, "analysis"),
    post("api:analysis-rerun", CHANGE, "analysis"),
    get("api:analysis-table", READ, "analysis", "reasons", identity="{source_id}"),
    get("api:analysis-download", READ, "analysis", "reasons"),
    get("api:solutions", READ, "dataset", split="{split}"),
    post("api:solutions", CHANGE, "dataset", name="New", file="table", split="{split}"),
    get("api:solution", READ, "solution", split="{split}"),
    patch("api:solution", CHANGE, "solution", name="New"),
    delete("api:solution", CHANGE, "solution"),
    get("api:solution-download", READ, "solution"),
    post("api:solution-propose", CHANGE, "solution"),
    get("api:pair", READ, "dataset", source="{source_id}", candidate="{target_id}", **SOLUTION_QUERY),
    post("api:pair-propose", CHANGE, "dataset", solution="{solution}", **PAIR),
    get("api:outcomes", READ, "dataset", versus="{versus}", **SOLUTION_QUERY),
    get("api:aliases", READ, "dataset", name="{source_id}"),
    get("api:evidence", READ, "dataset", **PAIR),
    get("api:why", READ, "dataset", versus="{versus}", **SOLUTION_QUERY),
    get("api:difficulty", READ, "dataset", split="{split}"),
    get("api:disagreements", READ, "dataset", split="{split}"),
    post("api:disagreements", CHANGE, "dataset", split="{split}"),
    get("api:comparison", READ, "dataset", solutions="{solution}", split="{split}"),
    get("api:comparison-table", READ, "dataset", solutions="{solution}", split="{split}"),
    post("api:combine", CHANGE, "dataset", solutions=["{solution}", "{versus}"]),
    post("api:splits", CHANGE, "dataset", folds=2),
    delete("api:split", CHANGE, "dataset", "unused_split"),
    post("api:series", CHANGE, "dataset", method="baseline", splits=["{split}"]),
    get("api:runs", READ, "dataset"),
    get("api:runs-table", READ, "dataset"),
    get("api:workspace-runs", READ, "workspace"),
    get("api:workspace-runs-table", READ, "workspace"),
    get("api:decisions", READ, "solution", split="{split}"),
    get("api:decisions-download", READ, "solution", split="{split}"),
    get("api:links", READ, "solution"),
    get("api:links-download", READ, "solution"),
    post("api:solution-queue", CHANGE, "solution"),
    post("api:solution-retrain", CHANGE, "solution"),
    get("api:solution-rounds", READ, "solution"),
    get("api:precision-audits", READ, "solution"),
    post("api:precision-audits", CHANGE, "solution"),
    post("api:precision-audit-extend", CHANGE, "solution", "precision_audit"),
    get("api:review-queue", READ, "dataset", audit="{precision_audit}"),
    get("api:rankers", READ, "dataset", target="{target_id}", **SOLUTION_QUERY),
]

_LOGIN_ROUTES = {
    **dict.fromkeys(
        [
            "login", "logout", "inactive", "signup", "reauthenticate", "request_reauthentication_code",
            "confirm_reauthentication_code", "email", "email_verification_sent", "change_password",
            "set_password", "reset_password", "reset_password_done", "reset_password_from_key_done",
            "confirm_login_code",
        ],
        (),
    ),
    "confirm_email": (1,),
    "reset_password_from_key": (1, 1),
}  # fmt: skip
LOGINS = [
    build(f"account_{name}", UNRESTRICTED, *path_args)
    for name, path_args in _LOGIN_ROUTES.items()
    for build in (get, post)
]


def _build_admin_calls(model, object_field, *, list_roles, view_roles, delete_roles=NO_ROLES):
    name = f"admin:{model}"
    return [
        get(f"{name}_changelist", list_roles),
        get(f"{name}_change", view_roles, object_field),
        get(f"{name}_history", view_roles, object_field),
        get(f"{name}_delete", delete_roles, object_field),
        post(f"{name}_delete", delete_roles, object_field, post="yes"),
    ]


_CURATOR_ROLES = {"list_roles": LOGGED_IN, "view_roles": CHANGE}
_OPERATOR_ROLES = {"list_roles": OPERATOR, "view_roles": OPERATOR}
_DATASET_FILTER_MODELS = ("identity", "pair", "truthversion")
_MODELS_WITHOUT_ADD = ("datasets_dataset", "datasets_identity", "datasets_truthversion")
_PAIR_AUTOCOMPLETE = {"app_label": "datasets", "model_name": "pair"}
_MEMBERSHIP_AUTOCOMPLETE = {"app_label": "accounts", "model_name": "membership"}

ADMIN = [
    get("admin:index", LOGGED_IN),
    get("admin:app_list", LOGGED_IN, "datasets"),
    get("admin:jsi18n", LOGGED_IN),
    *(
        build(f"admin:{name}", UNRESTRICTED)
        for name in ("login", "logout", "password_change")
        for build in (get, post)
    ),
    get("admin:autocomplete", LOGGED_IN, field_name="dataset", **_PAIR_AUTOCOMPLETE),
    get("admin:autocomplete", LOGGED_IN, field_name="source", **_PAIR_AUTOCOMPLETE),
    get("admin:autocomplete", LOGGED_IN, field_name="source", term="{source_id}", **_PAIR_AUTOCOMPLETE),
    get("admin:autocomplete", CHANGE, field_name="source", dataset="{dataset}", **_PAIR_AUTOCOMPLETE),
    get("admin:autocomplete", OPERATOR, field_name="researcher", **_MEMBERSHIP_AUTOCOMPLETE),
    get("admin:autocomplete", OPERATOR, field_name="workspace", **_MEMBERSHIP_AUTOCOMPLETE),
    *_build_admin_calls("datasets_dataset", "dataset", **_CURATOR_ROLES),
    *_build_admin_calls("datasets_identity", "source", **_CURATOR_ROLES),
    *_build_admin_calls("datasets_pair", "pair", **_CURATOR_ROLES, delete_roles=CHANGE),
    *_build_admin_calls("datasets_truthversion", "version", **_CURATOR_ROLES),
    *_build_admin_calls("accounts_workspace", "workspace", **_OPERATOR_ROLES),
    *_build_admin_calls("accounts_researcher", "researcher", **_OPERATOR_ROLES),
    *(
        build(f"admin:{model}_add", NO_ROLES)
        for model in (*_MODELS_WITHOUT_ADD, "accounts_workspace", "accounts_researcher")
        for build in (get, post)
    ),
    *(
        get(f"admin:datasets_{model}_changelist", CHANGE, dataset="{dataset}")
        for model in _DATASET_FILTER_MODELS
    ),
    get("admin:datasets_dataset_changelist", LOGGED_IN, q="{word}"),
    get("admin:datasets_identity_changelist", LOGGED_IN, q="{source_id}"),
    get("admin:datasets_pair_changelist", LOGGED_IN, q="{source_id}"),
    get("admin:datasets_dataset_review", CHANGE, "dataset"),
    get("admin:datasets_dataset_pair", CHANGE, "dataset", source="{source_id}", target="{word}-t1"),
    get("admin:datasets_pair_add", CHANGE, dataset="{dataset}"),
    post(
        "admin:datasets_pair_add",
        CHANGE,
        query={"dataset": "{dataset}"},
        source="{source}",
        target="{target}",
        status="confirmed",
    ),
    post("admin:datasets_pair_change", CHANGE, "pair", status="rejected"),
    post("admin:datasets_pair_changelist", CHANGE, action="reject", index=0, _selected_action=["{pair}"]),
    post(
        "admin:datasets_identity_changelist", CHANGE, action="erase", index=0, _selected_action=["{source}"]
    ),
    post("admin:datasets_identity_change", NO_ROLES, "source", name="New"),
    post("admin:accounts_workspace_change", OPERATOR, "workspace", storage_gb=1, running_jobs=1),
    post("admin:accounts_researcher_change", OPERATOR, "researcher"),
]

CALLS = [get("icon", PUBLIC), *PAGES, *API, *LOGINS, *ADMIN]
