"""Define Django's settings. Every option for operators is an environment variable: see docs/hosting.md."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.utils.csp import CSP

from linky.mail import build_mailer_config

django_stubs_ext.monkeypatch()
env = environ.Env()
_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
# The templates are inside the package in a wheel, and beside it in a checkout.
_TEMPLATE_DIRECTORY = _PACKAGE_DIRECTORY / "templates"
if not _TEMPLATE_DIRECTORY.is_dir():
    _TEMPLATE_DIRECTORY = _PACKAGE_DIRECTORY.parent / "templates"

# `LinkyConfig.ready` creates this directory.
LINKY_HOME = Path(env.str("LINKY_HOME", "") or "~/.linky").expanduser().resolve()
LINKY_URL = env.str("LINKY_URL", "").rstrip("/")
LINKY_OPEN_SIGNUP = env.bool("LINKY_OPEN_SIGNUP", False)
LINKY_STORAGE_GB = env.float("LINKY_STORAGE_GB", 20)
LINKY_RUNNING_JOBS = env.int("LINKY_RUNNING_JOBS", 2)
# A running job with no heartbeat for this long is considered to have lost its worker.
LINKY_STALE_SECONDS = env.float("LINKY_STALE_SECONDS", 30)

DEBUG = env.bool("LINKY_DEBUG", False)
# If the variable is unset, `LinkyConfig.ready` loads the key from LINKY_HOME, or generates it.
SECRET_KEY = env.str("LINKY_SECRET_KEY", "")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [urlsplit(LINKY_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [LINKY_URL] if LINKY_URL else []
if LINKY_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_HSTS_PRELOAD = True
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "base-uri": [CSP.NONE],
    "object-src": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

INSTALLED_APPS = [
    "linky",
    "challenges",
    "viz",
    "solutions",
    "datasets",
    "accounts",
    "accounts.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "linky.middleware.disable_caching",
    "linky.middleware.render_api_errors_as_pages",
    "linky.middleware.reject_invalid_requests",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "linky.middleware.RetryMissingFileMiddleware",
]
ROOT_URLCONF = "linky.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATE_DIRECTORY],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["django.templatetags.static", "django.contrib.humanize.templatetags.humanize"],
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = LINKY_HOME / "files"
FILE_UPLOAD_TEMP_DIR = LINKY_HOME / "scratch"
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "datasets.temp_files.LockingUploadHandler",
]
S3_URL = env.str("S3_URL", "")
LINKY_CACHE_GB = env.float("LINKY_CACHE_GB", 20)
USE_I18N = False
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATABASES: dict[str, dict[str, Any]]
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": {**env.db(), "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": LINKY_HOME / "database" / "linky.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                # Below synchronous=FULL, a power failure could lose a committed transaction.
                # secure_delete overwrites deleted content, so that erased data does not remain in the file.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            },
        }
    }

# The cache stores only failed login counts. It is in the database so that all web processes share them.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "linky_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if env.str("REDIS_URL", ""):
    CELERY_BROKER_URL = env.str("REDIS_URL")
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        # With emulation, a worker whose acknowledgement fails during a Redis outage stops consuming.
        "ack_emulation": False,
    }
    if urlsplit(CELERY_BROKER_URL).scheme == "rediss":
        # kombu's default verifies nothing. The URL's `ssl_` parameters replace these options.
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "linky.server.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        **dict.fromkeys(("data_folder_in", "data_folder_out"), str(LINKY_HOME / "broker")),
        "polling_interval": 0.05,
    }

ELASTICSEARCH_URL = env.str("ELASTICSEARCH_URL", "")
ELASTICSEARCH_DSL: dict[str, dict[str, Any]] = {"default": {"hosts": ELASTICSEARCH_URL, "max_retries": 0}}
# Automatic sync would miss bulk writes and index rolled-back ones, so a job does the indexing.
ELASTICSEARCH_DSL_AUTOSYNC = False
ELASTICSEARCH_DSL_SIGNAL_PROCESSOR = "django_elasticsearch_dsl.signals.BaseSignalProcessor"
if ELASTICSEARCH_URL:
    INSTALLED_APPS.append("django_elasticsearch_dsl")

AUTH_USER_MODEL = "accounts.Researcher"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("LINKY_PROXIES", int(LINKY_URL.startswith("https://")))
LINKY_SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
MAILERS = {"default": build_mailer_config(env.str("EMAIL_URL", "") or "dummymail://")}
# Email is optional.
SILENCED_SYSTEM_CHECKS = [] if LINKY_SENDS_MAIL else ["mail.E001"]
DEFAULT_FROM_EMAIL = env.str("LINKY_FROM_EMAIL", f"linky@{ALLOWED_HOSTS[-1] if LINKY_URL else 'localhost'}")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "accounts.rest.schema.Schema",
    "EXCEPTION_HANDLER": "accounts.rest.exceptions.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Linky",
    "DESCRIPTION": "Send a token as `Authorization: Bearer TOKEN`. Ids of identities are always text.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/linky/icon.svg",
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        # Linky logs a search server outage itself, in one line.
        "elastic_transport": {"level": "ERROR"},
    },
}
