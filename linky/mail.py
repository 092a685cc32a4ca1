"""Convert `EMAIL_URL` to an entry of `MAILERS`. django-environ returns only the legacy EMAIL_* settings."""

from typing import Any

from environ import Env

_OPTION_NAMES = {
    "EMAIL_HOST": "host",
    "EMAIL_PORT": "port",
    "EMAIL_HOST_USER": "username",
    "EMAIL_HOST_PASSWORD": "password",
    "EMAIL_USE_TLS": "use_tls",
    "EMAIL_USE_SSL": "use_ssl",
    "EMAIL_FILE_PATH": "file_path",
}


def build_mailer_config(url: str) -> dict[str, Any]:
    """Return the BACKEND and OPTIONS of the mailer that `url` specifies."""
    parsed = Env.email_url_config(url)
    options = {option: parsed[setting] for setting, option in _OPTION_NAMES.items() if parsed.get(setting)}
    return {"BACKEND": parsed["EMAIL_BACKEND"], "OPTIONS": options}
