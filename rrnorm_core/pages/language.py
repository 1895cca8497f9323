"""The two languages of sheets and reports."""

from typing import Literal

Language = Literal["zh", "en"]


def in_language(language: Language, chinese: str, english: str) -> str:
    """The one of two wordings that the language asks for."""
    return chinese if language == "zh" else english
