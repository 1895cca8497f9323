"""Why a result waits, in words for a coder."""

from rrnorm_core.pages.language import Language, in_language

_REASONS = {
    "low_confidence": ("置信度低", "low confidence"),
    "uncalibrated": ("模型推测", "the model's guess"),
    "no_candidate": ("未找到编码", "no code found"),
    "no_concept": ("以往未予编码", "it had no code before"),
    "traditional_medicine": ("中医诊断", "traditional medicine"),
    "stale_decision": ("上次审核的编码或名称已变更", "the decided code or term has changed"),
    "decided_no_code": ("已定为无编码", "decided to have no code"),
    "no_code": ("该名称没有编码", "the term has no code"),
    "heading": ("编码还有下级", "the code has subdivisions"),
    "tie": ("同名多码", "several codes share the name"),
    "lone_asterisk": ("星号编码缺少剑号编码", "an asterisk code without its dagger"),
    "placeholder": ("不是诊断", "not a diagnosis"),
    "unknown_word": ("有不认识的字词", "unknown words"),
    "unexplained_word": ("编码未体现的字词", "words that the term does not say"),
    "unused_qualifier": ("可能改变亚目的字词", "words that may change the subcategory"),
    "ambiguous_word": ("有多种含义", "several meanings"),
    "unclear_context": ("上下文可能改变其含义", "the rest of the text may change it"),
    "conflicting_assertions": ("原文前后不一", "the text also denies or doubts it"),
    "unstated_detail": ("名称含原文未写的内容", "the term says more than the text"),
    "contradiction": ("与原文不符", "the text does not bear it out"),
    "sex_conflict": ("与患者性别不符", "it does not fit the patient's sex"),
    "age_conflict": ("与患者年龄不符", "it does not fit the patient's age"),
    "visit_may_change": ("其他诊断或患者情况可能改变编码", "other diagnoses may change the code"),
    "visit_no_term": ("应改用其他编码，但编码表中无确切条目", "the edition lacks the code needed"),
    "combined": ("已含于合并编码", "a combination code covers it"),
    "included_in_other": ("可能已含于另一手术", "another operation may cover it"),
    "uncertain": ("疑似", "uncertain"),
    "negated": ("否认", "negated"),
    "history": ("既往", "history"),
    "family": ("家族史", "family"),
}
_AXES = {
    "approach": "术式",
    "behaviour": "良恶性",
    "cause": "病因",
    "course": "病程",
    "direction": "升降",
    "fixation": "固定方式",
    "grade": "分级",
    "negation": "有无",
    "origin": "原发或继发",
    "route": "入路",
    "side": "侧别",
    "site": "部位",
    "spine": "脊柱节段",
    "type": "分型",
    "vessel": "血管",
}


def reason_in_words(reason: str, language: Language) -> str:
    """`有不认识的字词：已排` for `unknown_word: 已排`."""
    kind, _, quoted = reason.partition(": ")
    if kind.startswith("contradiction_"):
        kind, _, axis = kind.partition("_")
        quoted = in_language(language, _AXES.get(axis, ""), axis)
    words = in_language(language, *_REASONS.get(kind, ("需人工核对", kind.replace("_", " "))))
    return words + in_language(language, "：", ": ") + quoted if quoted else words
