"""A real OpenAI-compatible server on the loopback interface, with faults on request.

    with LlmServer(faults=["429", "cut"]) as server:
        config = LlmConfig(base_url=server.base_url, model="test")

To replay recorded answers: python tests/llm_server.py ANSWERS.json [PORT]
"""

import json
import re
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ERRORS = {
    "401": (401, "invalid_api_key"),
    "402": (402, "Insufficient Balance"),
    "404": (404, "model_not_found"),
    "429": (429, "rate_limit_exceeded"),
    "500": (500, "internal_error"),
    "quota": (429, "insufficient_quota"),
    "arrearage": (400, "Arrearage"),
    "moderation": (400, "DataInspectionFailed"),
}
REWRITES = {
    "cut": lambda content: content[: len(content) * 2 // 3],
    "think": lambda content: '<think>先试 {"label_result": []}</think>\n' + content,
    "think_end": lambda content: "先想一想 {…}\n</think>" + content,
    "fence": lambda content: f"结果[如下]：\n```json\n{content}\n```",
    "empty": lambda content: "",
    "junk": lambda content: '{"label_result": [{"原词": "the patient", "类别": "发病内容"}]}',
}


@dataclass
class Request:
    time: float
    headers: dict
    body: dict

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


def default_answer(text):
    """Separators as such, and whatever lies between them as a disease."""
    pieces = re.split(r"([,，;；、。伴])", text)
    words = [
        {"原词": w, "类别": "分割词" if i % 2 else "发病内容"} for i, w in enumerate(pieces) if w
    ]
    return {"label_result": words}


class LlmServer(ThreadingHTTPServer):
    """Answers by the last user message. Every setting is an attribute that may change midway.

    `answers` maps a text to its `label_result` list or to a whole JSON object.
    `faults` is a list, one for each request in turn, or a function of the request's number and
    text. A fault is None, a key of ERRORS or REWRITES, "stall", "drip", "drop", "html", a
    tuple of status, message and headers, or a dict that is the whole response.
    """

    request_queue_size = 512

    def __init__(
        self,
        answers=None,
        *,
        faults=(),
        delay=0.0,
        retry_after="0.05",
        api_key=None,
        tokens=100,
        port=0,
    ):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answers, self.faults, self.delay = answers or {}, faults, delay
        self.retry_after, self.api_key, self.tokens = retry_after, api_key, tokens
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.lock = threading.Lock()
        self.closing = threading.Event()

    @classmethod
    def replaying(cls, path, **settings):
        rows = json.loads(Path(path).read_bytes())
        return cls({row["text"]: row["label_result"] for row in rows}, **settings)

    @property
    def texts(self):
        return [request.text for request in self.requests]

    @property
    def times(self):
        return [request.time for request in self.requests]

    def busiest(self, seconds):
        """The most requests that arrived in any period of this length."""
        times = self.times
        return max((sum(t <= u < t + seconds for u in times) for t in times), default=0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            headers = {name.lower(): value for name, value in self.headers.items()}
            request, number = Request(time.monotonic(), headers, body), len(server.requests)
            server.requests.append(request)
        if callable(server.faults):
            fault = server.faults(number, request.text)
        else:
            fault = server.faults[number] if number < len(server.faults) else None
        if server.api_key and headers.get("authorization") != f"Bearer {server.api_key}":
            fault = "401"
        if fault in ("stall", "drip", "drop"):
            self._hang_up(fault)
        elif fault == "html":
            self._send(200, "<html>Sign in</html>")
        elif isinstance(fault, dict):
            self._send(200, json.dumps(fault))
        elif isinstance(fault, tuple) or fault in ERRORS:
            self._refuse(fault, request)
        else:
            self._answer(fault, request)

    def _hang_up(self, fault):
        self.close_connection = True
        if fault == "stall":
            self.server.closing.wait(120)
        elif fault == "drip":
            self.send_response(200)
            self.end_headers()
            while not self.server.closing.wait(0.05):
                self.wfile.write(b"\n")

    def _refuse(self, fault, request):
        wait = {"Retry-After": self.server.retry_after} if fault == "429" else {}
        status, code, headers = fault if isinstance(fault, tuple) else (*ERRORS[fault], wait)
        # Real servers quote the request, and even the key, in their errors.
        message = f"{code}: {request.text} {request.headers.get('authorization')}"
        self._send(status, json.dumps({"error": {"code": code, "message": message}}), headers)

    def _answer(self, fault, request):
        self.server.closing.wait(self.server.delay)
        answer = self.server.answers.get(request.text, default_answer(request.text))
        if isinstance(answer, list):
            answer = {"label_result": answer}
        content = json.dumps(answer, ensure_ascii=False)
        message = {"role": "assistant", "content": REWRITES[fault](content) if fault else content}
        reason = "length" if fault == "cut" else "stop"
        completion = {
            "object": "chat.completion",
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"total_tokens": self.server.tokens},
        }
        self._send(200, json.dumps(completion))

    def _send(self, status, body, headers=None):
        self.send_response(status)
        fixed = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (fixed | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    replay = LlmServer.replaying(sys.argv[1], port=int(sys.argv[2]) if sys.argv[2:] else 8000)
    sys.stderr.write(f"Serving at {replay.base_url}\n")
    replay.serve_forever()
