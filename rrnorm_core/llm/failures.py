"""Why a call gave no answer. The codes are stored in output tables, so they do not change."""

from typing import Literal

Failure = Literal[
    "bad_key",
    "no_credit",
    "bad_endpoint",
    "cap",
    "outage",
    "rate_limited",
    "timeout",
    "unreachable",
    "server_error",
    "rejected",
    "filtered",
    "not_json",
    "bad_answer",
    "too_long",
    "cancelled",
]

FATAL: dict[str, str] = {
    "bad_key": "The LLM endpoint refused the key. Check the variable that llm.api_key_env names.",
    "no_credit": "The LLM account has no credit left.",
    "bad_endpoint": (
        "The LLM endpoint redirects, or knows no such path or model. "
        "Check llm.base_url (it usually ends in /v1) and llm.model."
    ),
}
"""The failures that only the user can mend, with what to tell them. No call follows one."""

STOPPED = frozenset({*FATAL, "cap", "outage"})
"""The failures after which the next texts would fail too."""
