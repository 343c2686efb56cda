"""What an operator can set, read and checked once at start-up."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    Field,
    HttpUrl,
    SecretStr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

SCHEMES = {
    "database_url": ("postgresql", "postgres"),
    "redis_url": ("redis", "rediss"),
    "email_url": ("smtp", "submission", "console"),
}


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JEVSITE_", env_ignore_empty=True)

    data_dir: Path = Path("jevsite-data")
    database_url: SecretStr | None = Field(None, validation_alias="DATABASE_URL")
    redis_url: SecretStr | None = Field(None, validation_alias="REDIS_URL")
    secret_key: SecretStr | None = None
    site_url: HttpUrl = HttpUrl("http://127.0.0.1:8000")
    allowed_hosts: Annotated[list[str], NoDecode] = []
    proxies: int | None = Field(None, ge=0, le=10)
    encoder: str = "Xenova/all-MiniLM-L6-v2"
    email_url: SecretStr | None = None
    email_from: str = "jevsite@localhost"
    allow_private_webhooks: bool = False
    event_days: int = Field(7, ge=2, le=3650)
    time_zone: str = "UTC"
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    debug: bool = False
    # Set by `demo` and `replay` for their own temporary store.
    throwaway: bool = False
    notice: str = ""

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split(cls, hosts: str | list[str]) -> list[str]:
        return hosts.replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("database_url", "redis_url", "email_url")
    @classmethod
    def _known_scheme(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        schemes = SCHEMES[str(info.field_name)]
        if url is None:
            return None
        try:
            parts = urlsplit(url.get_secret_value())
            _ = parts.port
        except ValueError:
            # The parser's own message would quote the password.
            raise ValueError("is not a URL; percent-encode any signs in its password") from None
        if parts.scheme not in schemes:
            raise ValueError(f"must start with {' or '.join(f'{each}://' for each in schemes)}")
        return url

    @field_validator("site_url")
    @classmethod
    def _origin_only(cls, url: HttpUrl) -> HttpUrl:
        if url.path != "/" or url.query or url.fragment or url.username:
            raise ValueError("must be only a scheme and a host, such as https://jev.example.com")
        return url

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        return TypeAdapter(ZoneInfo).validate_python(name).key

    @property
    def behind_tls(self) -> bool:
        return self.site_url.scheme == "https"

    @property
    def proxy_count(self) -> int:
        """The server speaks no TLS itself, so an https site has at least one proxy."""
        return int(self.behind_tls) if self.proxies is None else self.proxies

    def shown(self) -> dict[str, Any]:
        """Return what an operator can set, as it applies, with the secrets left out."""
        values = self.model_dump(mode="json", exclude={"throwaway", "notice"})
        values |= {
            "data_dir": str(self.data_dir.expanduser().resolve()),
            "proxies": self.proxy_count,
        }
        for name in SCHEMES:
            if url := getattr(self, name):
                parts = urlsplit(url.get_secret_value())
                values[name] = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        return values


def variable_of(field: str) -> str:
    name = field.upper()
    return name if name in ("DATABASE_URL", "REDIS_URL") else f"JEVSITE_{name}"


def read_environment() -> Environment:
    try:
        return Environment()
    except ValidationError as error:
        problems = (
            f"{variable_of(str(each['loc'][0]))}: {each['msg'].removeprefix('Value error, ')}"
            for each in error.errors()
        )
        raise SystemExit("\n".join(problems)) from None


def open_data_folder(folder: Path) -> str:
    """Make the folder and its secret key on first use, and return the key.

    Processes that race get the same one.
    """
    path = folder / "secret-key"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            with NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
                print(secrets.token_urlsafe(48), file=draft, flush=True)
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        return path.read_text().strip()
    except OSError as error:
        raise SystemExit(f"JEVSITE_DATA_DIR: cannot use {folder}: {error.strerror}") from None
