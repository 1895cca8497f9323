import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from llm_server import LlmServer, default_answer
from rrnorm_core.decompose.asking import recognise
from rrnorm_core.decompose.components import Component
from rrnorm_core.errors import RrnormError
from rrnorm_core.llm import client, limits
from rrnorm_core.llm.client import LlmClient
from rrnorm_core.llm.config import LlmConfig
from rrnorm_core.llm.failures import FATAL

MANY = [f"高血压{number}年" for number in range(40)]
KEY = "sk-test-not-a-real-key"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(client, "_BACKOFF", lambda _: 0.01)
    monkeypatch.setattr(limits, "_PAUSE", 0.05)
    monkeypatch.setattr(limits, "_HEAD_START", 30)
    monkeypatch.setattr(limits, "_PATIENCE", dict.fromkeys(limits._PATIENCE, 0))


def connect(server, share=1, **values):
    usual = {"base_url": server.base_url, "model": "test", "requests_per_minute": 60_000}
    return LlmClient(LlmConfig(**usual | values), share=share)


def ask(server, texts=("肺炎",), **values):
    with connect(server, **values) as llm:
        return list(recognise(llm, texts))


def always(fault):
    return lambda number, text: fault


def test_a_request_holds_one_masked_text_and_spans_fit_the_original():
    text = ' "肺炎，電話１３８１２３４５６７８'
    with LlmServer() as server:
        [found] = ask(server, [text])
    body = server.requests[0].body
    assert body["messages"][-1] == {"role": "user", "content": ' "肺炎，電話***********'}
    assert body["temperature"] == 0
    assert found.components[0] == Component(2, 4, "disease")
    assert (found.text, found.failure, found.requests, found.tokens) == (text, None, 1, 100)


def test_blank_and_over_long_texts_cost_no_call():
    with LlmServer() as server:
        answers = ask(server, ["", " ?", "炎" * 2000])
    assert [a.failure for a in answers] == [None, None, "too_long"]
    assert not server.requests


def test_calls_overlap_and_answers_keep_their_order():
    def hold_the_second(number, text):
        deadline = time.monotonic() + 20
        while number == 1 and len(server.requests) < len(MANY) and time.monotonic() < deadline:
            time.sleep(0.01)
        return "401" if number == 1 and len(server.requests) < len(MANY) else None

    with LlmServer(faults=hold_the_second) as server:
        answers = ask(server, MANY)
    assert [(a.text, a.failure) for a in answers] == [(text, None) for text in MANY]


@pytest.mark.parametrize(
    ("faults", "failure", "requests"),
    [
        (["think"], None, 1),
        (["think_end"], None, 1),
        (["fence"], None, 1),
        (["429", "500", "drop"], None, 4),
        (["cut"], None, 2),
        (["empty", "html"], None, 3),
        (["quota"], None, 2),
        (["cut", "cut"], "not_json", 2),
        (["junk"], "bad_answer", 1),
        (["moderation"], "filtered", 1),
        (["500"] * 4, "server_error", 4),
        ([(400, "maximum context length", {})], "too_long", 1),
    ],
)
def test_faults_are_survived(faults, failure, requests):
    with LlmServer(faults=faults) as server:
        [found] = ask(server)
    assert (found.failure, found.requests, len(server.requests)) == (failure, requests, requests)
    assert (found.components is None) == (failure is not None)
    assert found.failure not in FATAL


@pytest.mark.parametrize("fault", ["stall", "drip"])
def test_a_server_that_never_finishes_times_out(fault):
    with LlmServer(faults=[fault]) as server:
        assert ask(server, timeout_seconds=0.3, max_attempts=1)[0].failure == "timeout"


@pytest.mark.parametrize(
    ("fault", "failure", "requests"),
    [
        ("401", "bad_key", 1),
        ("402", "no_credit", 1),
        ("arrearage", "no_credit", 1),
        ("404", "bad_endpoint", 1),
        ((400, "The supported API model names are deepseek-chat", {}), "bad_endpoint", 1),
        ((400, "The model `qwen` does not exist", {}), "bad_endpoint", 1),
        ((403, "AllocationQuota.FreeTierOnly", {}), "no_credit", 1),
        ((403, "insufficient_user_quota", {}), "no_credit", 1),
        ((403, "Forbidden", {}), "bad_key", 1),
        ("quota", "no_credit", 3),
    ],
)
def test_a_fatal_fault_stops_all_calls(fault, failure, requests):
    with LlmServer(faults=always(fault)) as server:
        answers = ask(server, MANY, concurrency=1 if fault == "quota" else None)
    assert {a.failure for a in answers} == {failure} <= FATAL.keys()
    assert len(server.requests) == requests


def test_a_text_quoted_in_an_error_is_not_taken_for_the_cause():
    with LlmServer(faults=["429"]) as server:
        assert ask(server, ["肺炎(欠费)"])[0].failure is None


def test_an_outage_opens_the_breaker_until_the_server_has_rested(monkeypatch):
    with LlmServer(faults=always("500")) as server, connect(server, concurrency=1) as llm:
        answers = list(recognise(llm, MANY))
        assert (len(server.requests), answers[-1].failure) == (8, "outage")
        server.faults, clock = (), time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: clock() + 31)
        assert next(recognise(llm, ["肺炎"])).failure is None


def test_one_text_that_breaks_the_server_is_no_outage():
    with LlmServer(faults=lambda _, text: "500" if text == MANY[0] else None) as server:
        answers = ask(server, MANY[:5], concurrency=1)
    assert [a.failure for a in answers] == ["server_error", None, None, None, None]


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
def test_retry_after_holds_back_every_call(header):
    def refuse_the_first(number, text):
        headers = {
            "seconds": {"Retry-After": "0.4"},
            "milliseconds": {"retry-after-ms": "400"},
            "date": {"Retry-After": formatdate(time.time() + 1.5, usegmt=True)},
        }
        return None if number else (429, "slow down", headers[header])

    with LlmServer(faults=refuse_the_first) as server:
        answers = ask(server, MANY[:4])
    assert server.times[1] - server.times[0] >= 0.4
    assert all(a.components for a in answers)


def test_a_wait_of_an_hour_is_not_sat_out():
    with LlmServer(faults=["429"], retry_after="3600") as server:
        assert {a.failure for a in ask(server, MANY)} == {"outage"}
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "limit", [{"requests_per_minute": 1200}, {"tokens_per_minute": 20 * 60 * 5000}]
)
def test_clients_share_the_limit_from_their_first_request_and_retries_count(limit):
    with LlmServer(faults=[None, "cut", None, "cut"], tokens=5000) as server:
        started = time.monotonic()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: ask(server, MANY[:6], share=2, **limit), range(2)))
    # Before its first answer, a client cannot know that a request costs this many tokens.
    free = 2 * ("tokens_per_minute" in limit)
    assert len(server.requests) >= 14
    assert all(n - free <= 20 * (t - started) for n, t in enumerate(server.times, 1))


@pytest.mark.parametrize(
    ("cap", "requests"),
    [({"max_requests": 11}, 5), ({"max_requests": 1}, 0), ({"max_tokens": 7000}, 3)],
)
def test_spending_stops_at_the_clients_share_of_the_cap(cap, requests):
    with LlmServer(tokens=1000) as server:
        answers = ask(server, MANY, share=2, **cap)
    assert len(server.requests) == requests
    assert sum(a.failure == "cap" for a in answers) == len(MANY) - requests


def test_leaving_early_stops_the_calls():
    with LlmServer() as server, connect(server, requests_per_minute=120) as llm:
        answers = recognise(llm, MANY)
        next(answers)
        answers.close()
        assert next(recognise(llm, ["肺炎"])).failure == "cancelled"


def test_fields_that_a_server_refuses_are_changed_for_good():
    complaints = [
        "This response_format type is unavailable",
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead",
        "'temperature' does not support 0",
        "parameter.enable_thinking must be set to false",
    ]
    with LlmServer(faults=[(400, said, {}) for said in complaints]) as server:
        answers = ask(server, MANY[:2], concurrency=1, extra_body={"seed": None, "top_k": 1})
    body = server.requests[-1].body
    assert [(a.failure, a.requests) for a in answers] == [(None, 5), (None, 1)]
    assert body.keys() == {"model", "messages", "max_completion_tokens", "enable_thinking", "top_k"}


def test_the_environment_adds_no_key_header_or_route(monkeypatch):
    with LlmServer() as server, LlmServer() as other:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: ambient")
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, other.base_url)
        assert ask(server)[0].failure is None
    assert "ambient" not in str(server.requests[0].headers)
    assert "authorization" not in server.requests[0].headers
    assert not other.requests


def test_a_named_proxy_is_used():
    with LlmServer() as server, LlmServer() as proxy:
        ask(server, proxy=proxy.base_url.removesuffix("/v1"))
    assert (server.texts, proxy.texts) == ([], ["肺炎"])


def test_a_redirect_is_not_followed():
    with LlmServer() as other:
        moved = (307, "moved", {"Location": f"{other.base_url}/chat/completions"})
        with LlmServer(faults=[moved]) as server:
            assert ask(server)[0].failure == "bad_endpoint"
    assert not other.requests


def test_no_log_or_repr_holds_the_key_or_the_text(monkeypatch, caplog):
    monkeypatch.setenv("LLM_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "openai")
    with LlmServer(faults=["500", "cut"], api_key=KEY) as server:
        answers = ask(server, ["梅毒syphilis"], api_key_env="LLM_KEY")
    assert answers[0].failure is None
    assert caplog.text
    assert not any(secret in caplog.text + repr(answers) for secret in (KEY, "梅毒", "syphilis"))


@pytest.mark.parametrize(
    "values",
    [
        {"base_url": "127.0.0.1:8000"},
        {"base_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"api_key_env": KEY},
        {"requests_per_minute": 0},
        {"extra_body": {"stream": True}},
    ],
)
def test_bad_settings_are_named_and_not_quoted(values):
    with pytest.raises(RrnormError, match=next(iter(values))) as caught:
        LlmConfig.parse({"base_url": "http://127.0.0.1/v1", "model": "test"} | values)
    assert KEY not in str(caught.value)


def test_a_missing_key_is_noticed_before_any_call(monkeypatch):
    monkeypatch.delenv("LLM_KEY", raising=False)
    with LlmServer() as server, pytest.raises(RrnormError, match="LLM_KEY"):
        connect(server, api_key_env="LLM_KEY")


def completion(content, tokens=100):
    return {"choices": [{"message": {"content": content}}], "usage": {"total_tokens": tokens}}


def test_content_may_be_a_list_of_parts():
    answer = json.dumps(default_answer("肺炎"))
    parts = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "{}"}], "text": "{}"},
        {"type": "text", "text": answer[:9]},
        {"type": "text", "text": answer[9:]},
    ]
    with LlmServer(faults=[completion(parts)]) as server:
        [found] = ask(server)
    assert (found.components, found.requests) == ([Component(0, 2, "disease")], 1)


@pytest.mark.parametrize("tokens", [10**30, 10**400, 2**31, -1, "many"], ids=range(5))
def test_an_absurd_token_count_is_replaced_by_the_estimate(tokens):
    with LlmServer(faults=[completion(json.dumps(default_answer("肺炎")), tokens)]) as server:
        answers = ask(server, ["肺炎", "胃炎"], tokens_per_minute=10**9, concurrency=1)
    assert [(a.failure, a.requests) for a in answers] == [(None, 1)] * 2
    assert 0 < answers[0].tokens < 10_000
