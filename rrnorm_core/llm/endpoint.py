"""One HTTP exchange with an OpenAI-compatible server, and what servers differ in."""

import json
import re
import ssl
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from rrnorm_core.errors import RrnormError
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.llm.failures import Failure
from rrnorm_core.llm.prompt import Messages

_LARGEST_RESPONSE = 2_000_000
_NO_CREDIT = re.compile(r"arrearage|insufficient.balance|billing_hard_limit|余额不足|欠费")
_FILTERED = re.compile(r"data_?inspection_?failed|content.(?:filter|policy|exists risk)|moderation")
_TOO_LONG = re.compile(r"context.(?:length|size|window)|too long")
_BAD_KEY = re.compile(r"invalid.api.key|api.key.not.valid|incorrect api key")
_BAD_MODEL = re.compile(
    r"model.not.(?:found|exist)|(?:invalid|unknown|no such).model|supported (?:api )?model names"
    r"|model \S+ (?:does not exist|not found)|模型不存在"
)
_SPENT = re.compile("quota|free.?tier|credit|balance|额度")
_MOST_TOKENS = 2_000_000
"""More than any one exchange takes: such a count is the server's mistake."""
_OPTIONAL_FIELDS = {
    "response_format": r"response_format|json_object|json mode",
    "max_tokens": "max_tokens",
    "seed": "seed",
    "temperature": "temperature",
}
"""Our fields that a server may refuse, and how it names them. The least missed goes first."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """What one request came to. Servers quote requests in their errors, so none is kept."""

    failure: Failure | None = None
    content: str = field(default="", repr=False)
    tokens: int | None = 0
    """None if the server may have charged for the request but did not say how much."""
    retry_after: float | None = None
    quota: bool = False
    """A 429 that means either spent credit or, from some servers, a passing limit."""
    adapted: bool = False
    """The server refused a field, and the next request will differ."""


class _Part(BaseModel):
    type: str = "text"
    text: Any = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "".join(str(p.text or "") for p in self.content if p.type in ("text", "output_text"))


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None

    @property
    def tokens(self) -> int | None:
        """What the server charged, if it gave a count that can be believed."""
        usage = self.usage if isinstance(self.usage, dict) else {}
        total, *parts = (
            count if isinstance(count, int | float) and 0 < count < _MOST_TOKENS else 0
            for count in map(usage.get, ("total_tokens", "prompt_tokens", "completion_tokens"))
        )
        return int(total or sum(parts)) or None


class Endpoint:
    """Sends to `base_url` and nowhere else. Safe to share between threads."""

    def __init__(self, config: LlmConfig, api_key: str | None) -> None:
        import openai

        if api_key and not re.fullmatch(r"[!-~]+", api_key):
            raise RrnormError("The LLM key holds a space or a character that is not ASCII.")
        self._config = config
        self._lock = threading.Lock()
        fields = {
            "temperature": 0,
            "seed": 42,
            "max_tokens": config.answer_tokens,
            "response_format": {"type": "json_object"},
        } | config.extra_body
        self._fields = {name: value for name, value in fields.items() if value is not None}

        def set_headers(request: Any) -> None:
            # The SDK adds headers from OPENAI_* variables, which were meant for another server.
            request.headers.clear()
            request.headers.update(
                {
                    "Host": request.url.netloc.decode(),
                    "Content-Length": str(len(request.content)),
                    "Content-Type": "application/json",
                    "Accept": "application/json",
                    "User-Agent": "rrnorm",
                    "X-Stainless-Raw-Response": "stream",  # The SDK reads this one back.
                    **({"Authorization": f"Bearer {api_key}"} if api_key else {}),
                }
            )

        self._sdk = openai.OpenAI(
            base_url=config.base_url,
            api_key="set-by-the-hook",
            max_retries=0,
            timeout=openai.Timeout(config.timeout_seconds, connect=min(config.timeout_seconds, 10)),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=False,
                proxy=config.proxy,
                verify=ssl.create_default_context(),
                event_hooks={"request": [set_headers]},
            ),
        )
        self._create = self._sdk.chat.completions.with_streaming_response.create

    def send(self, messages: Messages) -> Attempt:
        """Make one request. Nothing that the network or the server does raises."""
        import httpx2
        import openai

        fields = self._fields
        deadline = time.monotonic() + self._config.timeout_seconds
        body = b""
        try:
            # Passed as they are, the messages skip the SDK's slow walk through its types.
            with self._create(
                model=self._config.model, messages=[], extra_body={**fields, "messages": messages}
            ) as response:
                # A busy server can drip blank lines for ever, which no read timeout notices.
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_RESPONSE:
                        return Attempt("server_error", tokens=None)
                    if time.monotonic() > deadline:
                        return Attempt("timeout", tokens=None)
        except openai.APIStatusError as error:
            # A text that the server quotes back must not be read as the server's own words.
            said = json.dumps(error.body, ensure_ascii=False)
            said = said.replace(messages[-1]["content"], "").lower()
            return self._refusal(error.status_code, said, error.response.headers, fields)
        except (openai.APITimeoutError, httpx2.TimeoutException):
            return Attempt("timeout", tokens=None)
        except (openai.APIError, httpx2.HTTPError):
            return Attempt("unreachable")
        return _read_completion(body)

    def close(self) -> None:
        """Drop the open connections."""
        self._sdk.close()

    def _refusal(
        self, status: int, said: str, headers: Mapping[str, str], sent: dict[str, Any]
    ) -> Attempt:
        wait = _retry_after(headers)
        if status >= 500 or status in (408, 409):
            return Attempt("server_error", retry_after=wait)
        if status == 402 or _NO_CREDIT.search(said) or (status == 403 and _SPENT.search(said)):
            return Attempt("no_credit")
        if status == 429:
            # DashScope throttles with OpenAI's code for spent credit; its own is Arrearage.
            dashscope = (urlsplit(self._config.base_url).hostname or "").endswith(".aliyuncs.com")
            quota = "insufficient_quota" in said and wait is None and not dashscope
            return Attempt("rate_limited", retry_after=wait, quota=quota)
        if _FILTERED.search(said):
            return Attempt("filtered")
        if status in (401, 403) or _BAD_KEY.search(said):
            return Attempt("bad_key")
        if status < 400 or status in (404, 405) or _BAD_MODEL.search(said):
            return Attempt("bad_endpoint")
        if self._adapt(said, sent):
            return Attempt("rejected", adapted=True)
        return Attempt("too_long" if status == 413 or _TOO_LONG.search(said) else "rejected")

    def _adapt(self, said: str, sent: dict[str, Any]) -> bool:
        """Stop sending a field that the server names. True if requests now differ from `sent`."""
        with self._lock:
            if self._fields is not sent:
                return True
            ours = sent.keys() - self._config.extra_body.keys()
            named = (name for name, sign in _OPTIONAL_FIELDS.items() if re.search(sign, said))
            dropped = next((name for name in named if name in ours), None)
            fields = {name: value for name, value in sent.items() if name != dropped}
            if dropped == "max_tokens" and re.search("use .?max_completion_tokens", said):
                fields["max_completion_tokens"] = sent["max_tokens"]
            if "enable_thinking" in said:
                fields.setdefault("enable_thinking", False)
            if fields != sent:
                self._fields = fields
            return self._fields is not sent


def _read_completion(body: bytes) -> Attempt:
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        return Attempt("server_error", tokens=None)
    choice = completion.choices[0]
    failure: Failure | None = "filtered" if choice.finish_reason == "content_filter" else None
    return Attempt(failure, choice.message.text, completion.tokens)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", value):
            return float(value) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] <= 9999 else None
