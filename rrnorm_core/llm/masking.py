"""Hide identity, phone and record numbers before a text leaves the machine."""

import re

MASK = "*"

_HALF_WIDTH = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)} | {
    **dict.fromkeys(map(ord, "‐‑‒–—−"), ord("-")),
    **dict.fromkeys(map(ord, "\u3000\u00a0\u200b\u200c\u200d\u2060\ufeff"), ord(" ")),
}
_CUE = (
    r"(?:住院|门诊|門診|急诊|病案|病历|病歷|病理|就诊|登记|档案|检查|标本|影像|医保|社保|证件|护照"
    r"|身份证|身份證|手机|手機|电话|電話|联系|卡|编|編|床|流水|ct|mri?)[号號][码碼]?"
    r"|身份[证證]|手[机機]|[电電][话話]|联系方式|(?<![a-z])(?:id|mrn|tel|phone|no\.)(?![a-z])"
)
_PRIVATE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:{_CUE})[\s:#=.()为是]{{0,4}}"
        r"(?P<secret>[a-z+]{0,6}-?\d(?:[a-z]{0,2}\d|[-/]\d\d)*)",
        r"(?<!\d)(?P<secret>\d{17}x|\d{10,})",
        r"(?<!\d)(?P<secret>\d{6}[ -]\d{4}[ -]?\d{2}[ -]?\d{2}[ -]?\d{3}[\dx])(?!\d)",
        r"(?<!\d)(?P<secret>\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{1,3}x?)?)(?!\d)",
        r"(?<!\d)(?P<secret>(?:86[ -]?)?1[3-9]\d[ .-]?\d{4}[ .-]?\d{4})(?!\d)",
        r"(?<![\d.])(?P<secret>\(?0\d{2,3}[) -]{1,2}\d{3,4}[ -]?\d{4})(?!\d)",
        r"(?<!\d)(?P<secret>[48]00-\d{3}-\d{4})(?!\d)",
        r"(?P<secret>[a-z\d._-]{1,64}@[a-z\d-]{1,63}(?:\.[a-z]{2,10}){1,3})",
    )
]
_LONG_NUMBER = re.compile(r"\d{6,}")
_CLINICAL_BEFORE = re.compile(
    r"(?:[胸腰颈第]|(?:hcg|afp|dna|rna|plt|wbc|血小板|白细胞|载量|定量|计数)[\s:=<>为约]{0,3})\Z",
    re.IGNORECASE,
)
_CLINICAL_AFTER = re.compile(
    r" ?(?:/[umμld]|/\d(?!\d)|(?:m?iu|u|[mnpuμ]?g|ml|[mnpuμ]?mol|copies|cps|cfu)(?![a-z])"
    r"|拷贝|单位|个|肋|椎)",
    re.IGNORECASE,
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def mask(text: str) -> str:
    """The text at the same length, with `*` for each character of a private number.

    Any run of six digits counts, unless its neighbours show a measurement or a list of bones.
    """
    plain = text.translate(_HALF_WIDTH)
    spans = [match.span("secret") for pattern in _PRIVATE for match in pattern.finditer(plain)]
    spans += [match.span() for match in _LONG_NUMBER.finditer(plain) if not _is_clinical(match)]
    # Half a surrogate pair cannot be sent at all.
    spans += [match.span() for match in _SURROGATE.finditer(text)]
    chars = list(text)
    for start, end in spans:
        chars[start:end] = MASK * (end - start)
    return "".join(chars)


def _is_clinical(number: re.Match[str]) -> bool:
    start, end = number.span()
    text = number.string
    return bool(
        _CLINICAL_BEFORE.search(text[max(start - 8, 0) : start]) or _CLINICAL_AFTER.match(text, end)
    )
