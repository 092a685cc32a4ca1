import re
import secrets
from datetime import datetime, timedelta

import pytest
from allauth.account.forms import default_token_generator
from django.core import mail
from django.test import Client

from accounts.models import Researcher
from linky.cli.main import main
from linky.mail import build_mailer_config
from tests.utils.clients import PASSWORD, TokenClient
from tests.utils.factories import generate_unique_word

NEW_PASSWORD = "another long password"


def create_client():
    """Return a client with a random IP address, because failed logins are also rate-limited by IP."""
    return Client(REMOTE_ADDR="10.{}.{}.{}".format(*secrets.token_bytes(3)))


def log_in(name, password):
    return create_client().post("/accounts/login/", {"login": name, "password": password})


def set_password(link):
    """Set a new password through `link`, and return whether that logged the user in."""
    client = create_client()
    form_page = client.get(link[link.index("/accounts/") :], follow=True)
    client.post(form_page.request["PATH_INFO"], {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD})
    return client.get("/").status_code == 200


@pytest.fixture
def run_linky(database, capsys, monkeypatch):
    # The test session has already set up Django and migrated the database.
    for command in ("invite", "admin", "token"):
        monkeypatch.setattr(f"linky.cli.commands.{command}.initialize_installation", lambda: None)

    def run_command(*argv):
        return main(list(argv)), *(text.strip() for text in capsys.readouterr())

    return run_command


def test_invite_link_sets_password_only_once(run_linky):
    _, link, _ = run_linky("invite", name := generate_unique_word())
    assert set_password(link)
    assert log_in(name, NEW_PASSWORD).status_code == 302
    assert not set_password(link)
    assert not Researcher.objects.get(username=name).is_operator


def test_invite_link_expires(run_linky, monkeypatch):
    _, link, _ = run_linky("invite", generate_unique_word())
    monkeypatch.setattr(default_token_generator, "_now", lambda: datetime.now() + timedelta(days=4))
    assert not set_password(link)


def test_invite_link_resets_password_and_ends_other_sessions(run_linky, owner):
    assert set_password(run_linky("invite", owner.researcher.username.upper())[1])
    assert log_in(owner.researcher.username, PASSWORD).status_code == 200
    assert owner.page_client.get("/").status_code == 302


def test_admin_command_grants_and_revokes_operator_role(run_linky):
    assert set_password(run_linky("admin", name := generate_unique_word())[1])
    assert Researcher.objects.filter(username=name, is_operator=True, is_superuser=False).exists()
    assert run_linky("admin", name, "--revoke") == (0, "", "")
    assert not Researcher.objects.get(username=name).is_operator


def test_token_command_prints_only_a_valid_token(run_linky):
    api = TokenClient(run_linky("token", generate_unique_word(), "--read-only")[1])
    assert api.get_json("workspaces/")["count"] == 1
    assert api.post("workspaces/", name="New").status_code == 403


@pytest.mark.parametrize("argv", [["invite", "a b"], ["token", "a", "--days=0"], ["admin", "?", "--revoke"]])
def test_command_reports_invalid_arguments(run_linky, argv):
    status, stdout, stderr = run_linky(*argv)
    assert (status, stdout, stderr[:7]) == (1, "", "linky: ")


def test_password_change_requires_old_password(owner):
    new_passwords = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    for old_password, status in (("wrong", 200), (PASSWORD, 302)):
        owner.page_client.post("/accounts/password/change/", {"oldpassword": old_password, **new_passwords})
        assert log_in(owner.researcher.username, NEW_PASSWORD).status_code == status


def test_reset_page_shows_instructions_without_mail_server(database):
    assert "linky invite" in create_client().get("/accounts/password/reset/").text


def test_mail_url_configures_smtp_client(settings):
    settings.MAILERS = {
        "default": build_mailer_config("smtp+tls://lab%40example.org:s%2Fcret@mail.example.org:2587")
    }
    client = mail.mailers.default
    assert (client.host, client.port, client.use_tls) == ("mail.example.org", 2587, True)
    assert (client.username, client.password) == ("lab@example.org", "s/cret")


def test_password_is_reset_by_mail_with_mail_server(owner, settings):
    settings.LINKY_SENDS_MAIL = True
    email = f"{generate_unique_word()}@example.org"
    owner.page_client.post("/accounts/email/", {"email": email, "action_add": ""})
    create_client().post("/accounts/password/reset/", {"email": email})
    assert mail.outbox[-1].to == [email]
    assert set_password(re.search(r"http\S+", mail.outbox[-1].body)[0])


def test_login_is_rate_limited_after_five_failures(owner, outsider):
    for _ in range(5):
        assert "not correct" in log_in(owner.researcher.username, "wrong").text
    assert "Too many failed login attempts" in log_in(owner.researcher.username, PASSWORD).text
    assert log_in(outsider.researcher.username, PASSWORD).status_code == 302


def test_admin_uses_main_login_and_redirects_back(owner):
    client = create_client()
    form_page = client.get("/admin/datasets/pair/", follow=True)
    assert form_page.request["PATH_INFO"] == "/accounts/login/"
    response = client.post(form_page.redirect_chain[-1][0], {"login": owner.researcher, "password": PASSWORD})
    assert response["Location"] == "/admin/datasets/pair/"


@pytest.mark.parametrize("sends_mail", [False, True])
def test_email_page_claims_a_confirmation_only_with_mail_server(owner, settings, sends_mail):
    settings.LINKY_SENDS_MAIL = sends_mail
    email = f"{generate_unique_word()}@example.org"
    page = owner.page_client.post("/accounts/email/", {"email": email, "action_add": ""}, follow=True).text
    assert ("Confirmation email sent" in page) == sends_mail
    assert ("This server sends no mail, so" in page) != sends_mail
