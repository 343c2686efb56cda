"""What an operator can set, read and checked once at start-up."""

import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Literal

from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JEVSITE_", env_ignore_empty=True)

    data_dir: Path = Path("jevsite-data")
    database_url: SecretStr | None = Field(None, validation_alias="DATABASE_URL")
    redis_url: SecretStr | None = Field(None, validation_alias="REDIS_URL")
    secret_key: SecretStr | None = None
    site_url: HttpUrl = HttpUrl("http://127.0.0.1:8000")
    allowed_hosts: Annotated[list[str], NoDecode] = []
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


def read_environment() -> Environment:
    try:
        return Environment()
    except ValidationError as error:
        problems = (f"JEVSITE_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise SystemExit("\n".join(problems)) from None


def stored_secret_key(folder: Path) -> str:
    """Return the folder's key, making it on first use. Processes that race get the same one."""
    path = folder / "secret-key"
    if not path.exists():
        with NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(48), file=draft, flush=True)
            path.hardlink_to(draft.name)
    return path.read_text().strip()
