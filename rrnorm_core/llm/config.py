"""The `llm` section of a configuration."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from rrnorm_core.errors import RrnormError
from rrnorm_core.settings import Settings, read_yaml

_JOB_ONLY = ("tasks", "chunk_size", "send_key", "max_fallback_share")


class LlmConfig(Settings):
    """An OpenAI-compatible endpoint. Limits and caps hold for the whole run, retries included."""

    base_url: str
    model: str = Field(min_length=1)
    decompose: bool = True
    """Ask for the components of the texts that the sure levels leave open."""
    judge: bool = False
    """Ask for a verdict on what would wait for a coder. It sends precedents and contexts too."""
    exam: Path | None = None
    """Labelled texts that the bundle never saw, for the judge's exam. By default, the bundle's."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The name of the environment variable that holds the key. Without it no key is sent."""
    proxy: str | None = None
    """An HTTP proxy. The environment's proxy variables are not read."""
    requests_per_minute: float = Field(default=600, gt=0, allow_inf_nan=False)
    tokens_per_minute: int | None = Field(default=None, gt=0)
    concurrency: int | None = Field(default=None, gt=0)
    """Calls open at once. The default keeps up the rate while answers take three seconds."""
    timeout_seconds: float = Field(default=60, gt=0, le=3600)
    max_attempts: int = Field(default=4, gt=0)
    max_requests: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=0)
    """The run's spending cap, prompts and answers together."""
    answer_tokens: int = Field(default=2048, gt=0)
    """The longest single answer, thinking included."""
    extra_body: dict[str, JsonValue] = Field(default_factory=dict, repr=False)
    """Further request fields. A null removes one of ours, such as `response_format`."""

    @field_validator("base_url", "proxy")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[\x00-\x20]", url):
            raise ValueError("give a URL such as http://127.0.0.1:8000/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("a password or query in a URL would reach logs; use api_key_env")
        return url

    @field_validator("extra_body")
    @classmethod
    def _keeps_the_request(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if body.keys() & {"messages", "model", "stream"}:
            raise ValueError("messages, model and stream cannot be set here")
        return body

    @classmethod
    def of_file(cls, path: str | Path) -> "LlmConfig":
        """The `llm` section of a YAML file, which may be a job's or a build's."""
        values = read_yaml(path)
        section = values.get("llm") if isinstance(values, dict) else None
        if not isinstance(section, dict):
            raise RrnormError(f"{path} has no `llm` section.")
        own = {name: value for name, value in section.items() if name not in _JOB_ONLY}
        return cls.parse(own, f"The `llm` section of {path}")

    def read_api_key(self) -> str | None:
        """The key from the variable that `api_key_env` names, if it names one."""
        if self.api_key_env is None:
            return None
        if key := os.environ.get(self.api_key_env, "").strip():
            return key
        # The setting is not quoted unless it looks like a name: it may be the key itself.
        name = f" ({self.api_key_env})" if re.fullmatch(r"[A-Z_]+\d?", self.api_key_env) else ""
        raise RrnormError(
            f"The environment variable that llm.api_key_env names{name} is not set or is empty."
        )
