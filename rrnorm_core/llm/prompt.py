"""Prompts from the `rrnorm_prompts` package, and the JSON in what comes back."""

import json
import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

Messages = list[dict[str, str]]

_THINKING_END = re.compile(r"</think(?:ing)?>")
_FENCE = re.compile(r"```(?:json)?\s*(?=[{\[])", re.IGNORECASE)


def messages(version: str, question: str) -> Messages:
    """A prompt's instructions and examples, then the question alone as the last message."""
    return [*_preamble(version), {"role": "user", "content": question}]


def json_in(content: str) -> Any:
    """The JSON in an answer, past any thinking, prose or code fence; None if absent or cut off."""
    # llama.cpp can drop the opening tag. An opening tag with no end is an answer cut off.
    content = _THINKING_END.split(content)[-1]
    if "<think" in content:
        return None
    if fence := _FENCE.search(content):
        content = content[fence.end() :]
    if opening := re.search(r"\{|\[\s*\{", content):
        try:
            return json.JSONDecoder(strict=False).raw_decode(content, opening.start())[0]
        except (ValueError, RecursionError):
            return None
    return None


@cache
def _preamble(version: str) -> Messages:
    prompt = tomllib.loads((files("rrnorm_prompts") / f"{version}.toml").read_text("utf-8"))
    preamble = [{"role": "system", "content": prompt["instructions"]}]
    for example in prompt["examples"]:
        preamble.append({"role": "user", "content": example["question"]})
        preamble.append({"role": "assistant", "content": example["answer"]})
    return preamble
