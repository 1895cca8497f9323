"""Tell a text that was read in the wrong encoding."""

import re

UNDECODABLE = "undecodable"
"""The reason that such a text's `error` gives."""

_TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_DAMAGE = re.compile(
    "[\ufffd\udc80-\udcff]|锟[斤?]"  # What decoders leave for bytes that they cannot read.
    f"|[ã-éï]{_TRAIL}{{2}}|[ÂÃ]{_TRAIL}"  # UTF-8 read as Latin-1 or Windows-1252.
    "|(?![°±²³µ·×]{2})[°-×][¡-þ]"  # GBK read as either. Signs such as ×× are real.
)
_LOST_WORDS = re.compile(r"\?\?\w")
_CHARACTER = rb"(?:[\xe3-\xe9\xef][\x80-\xbf]{2})"
# UTF-8 read as GBK. A rare character can look like part of that, so a word must begin with it.
_UTF_8 = re.compile(
    rb"%b{3}|(?<![\x80-\xff])(?:%b(?:%b|[\0-\x7f]|[\xe3-\xe9\xef](?:[\0-\x7f]|\Z))"
    rb"|[\xe4-\xe9][\x80-\xa0]\?)" % ((_CHARACTER,) * 3)
)


def is_undecodable(text: str) -> bool:
    """Whether some of a text's words were lost to a wrong encoding, so that it must not be coded.

    否认COPD may arrive as `����COPD`, `·ñÈÏCOPD`, `鍚﹁COPD` or `??COPD`, and what is left of it
    says the opposite.
    """
    if text.isascii():
        return bool(_LOST_WORDS.search(text))
    return bool(_DAMAGE.search(text) or _UTF_8.search(text.encode("gb18030", "ignore")))
