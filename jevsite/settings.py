"""Django's settings, derived from the environment. docs/operations.md lists the variables."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import dj_database_url
import dj_email_url
import django_stubs_ext
from csp.constants import NONE, SELF

from jevsite.environment import open_data_folder, read_environment

django_stubs_ext.monkeypatch()

ENV = read_environment()
DATA_DIR = ENV.data_dir.expanduser().resolve()
_folder_key = open_data_folder(DATA_DIR)

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

DEBUG = ENV.debug
ENCODER = ENV.encoder
THROWAWAY = ENV.throwaway
SITE_NOTICE = ENV.notice
SITE_URL = str(ENV.site_url).rstrip("/")
ALLOW_PRIVATE_WEBHOOKS = ENV.allow_private_webhooks
EVENT_DAYS = ENV.event_days

INSTALLED_APPS = [
    "jevsite",
    "jevsite.accounts",
    "jevsite.operations",
    "routing",
    "routing.gateway",
    "routing.webhooks",
    "routing.bulk",
    "routing.erasure",
    "review",
    "audit",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
# All that a call with a key passes through.
API_MIDDLEWARE = [
    "jevsite.operations.timing.timed",
    "django.middleware.security.SecurityMiddleware",
]
MIDDLEWARE = [
    "jevsite.operations.probes.probes",
    *API_MIDDLEWARE,
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "jevsite.urls"
TIME_ZONE = ENV.time_zone
USE_I18N = False

# Storage

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, Any]
if ENV.database_url:
    DATABASES = {"default": dj_database_url.parse(ENV.database_url.get_secret_value())}
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        # By default the pool's retries back off for minutes, and so would recovery from an outage.
        "pool": {"min_size": 1, "max_size": 12, "timeout": 10, "reconnect_timeout": 3},
        **DATABASES["default"].get("OPTIONS", {}),
    }
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "jevsite.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                    # A job checkpoints every second, so that no caller's commit has to.
                    "PRAGMA wal_autocheckpoint=20000; PRAGMA journal_size_limit=100000000;"
                    # Each thread has a cache, which any other's write empties.
                    "PRAGMA cache_size=-500;"
                    # Erased text must not linger in free pages.
                    "PRAGMA secure_delete=ON"
                ),
            },
        }
    }

# Background work. Rows hold the work and its retry times, so a lost message loses nothing.

CELERY_BROKER_URL = ENV.redis_url and ENV.redis_url.get_secret_value()
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 1}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULE_FILENAME = str(DATA_DIR / "beat-schedule")

# Security

SECRET_KEY = ENV.secret_key.get_secret_value() if ENV.secret_key else _folder_key
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", ENV.site_url.host, *ENV.allowed_hosts]
PROXIES = ENV.proxy_count
if ENV.behind_tls:
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Entering browsers' preload list is all but irreversible, and is for the domain's owner.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 3600

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# A lockout is of one name from one address and ends by itself, so no stranger shuts an admin out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_CLIENT_IP_CALLABLE = "jevsite.accounts.signing_in.client_address"
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "jevsite.pages.site_context",
            ]
        },
    }
]
FORM_RENDERER = "jevsite.pages.FormRenderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["routing.api.access.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["routing.api.access.HasKey"],
    "DEFAULT_THROTTLE_CLASSES": ["routing.api.throttle.KeyThrottle"],
    "DEFAULT_PARSER_CLASSES": ["routing.api.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "routing.api.errors.error_response",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {"TITLE": "jevsite", "VERSION": "1", "SERVE_INCLUDE_SCHEMA": False}

# Mail and logs

SENDS_MAIL = ENV.email_url is not None
DEFAULT_FROM_EMAIL = ENV.email_from
EMAIL_TIMEOUT = 10
globals().update(
    dj_email_url.parse(ENV.email_url.get_secret_value() if ENV.email_url else "dummy:")
)

LOGGING_CONFIG = "jevsite.operations.logs.configure"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "jevsite.operations.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "_granian": {"handlers": [], "level": "ERROR", "propagate": True},
        **{name: {"level": ENV.log_level} for name in ("jevsite", "routing", "review", "audit")},
    },
}
