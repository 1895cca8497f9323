"""The sheet's words in each language. A sheet in either is read with the words of both."""

from typing import Literal, get_args

from rrnorm_core.results import Assertion

Language = Literal["zh", "en"]

_WORDS: dict[str, tuple[str, ...]] = {
    # Chinese, English, then other spellings that are understood.
    "review": ("待审核", "Review"),
    "audit": ("抽查", "Audit"),
    "help": ("说明", "Help"),
    "rows": ("行数", "Rows"),
    "text": ("诊断原文", "Text"),
    "evidence": ("依据与疑点", "Evidence"),
    "suggestion": ("建议编码", "Suggestion"),
    "entry": ("审核结果", "Decision"),
    "assertion": ("诊断状态", "Assertion"),
    "coder": ("审核人", "Coder"),
    "note": ("备注", "Note"),
    "record": ("记录（勿改）", "Record (do not edit)"),
    "option": ("备选", "Option"),
    "confirm": ("确认", "confirm", "確認", "同意", "正确", "对", "是", "ok", "yes", "y", "√", "✓"),
    "nothing": ("无编码", "no code", "無編碼", "不编码", "无需编码", "nocode", "none"),
    "present": ("确诊", "present", "现患"),
    "uncertain": ("疑似", "uncertain", "待排", "suspected"),
    "negated": ("否认", "negated", "排除", "denied"),
    "history": ("既往", "history", "既往史"),
    "family": ("家族史", "family"),
}
_REASONS = {
    "low_confidence": ("置信度低", "low confidence"),
    "uncalibrated": ("模型推测", "the model's guess"),
    "no_candidate": ("未找到编码", "no code found"),
    "traditional_medicine": ("中医诊断", "traditional medicine"),
    "stale_decision": ("上次审核的编码或名称已变更", "the decided code or term has changed"),
    "no_code": ("该名称没有编码", "the term has no code"),
    "heading": ("编码还有下级", "the code has subdivisions"),
    "tie": ("同名多码", "several codes share the name"),
    "lone_asterisk": ("星号编码缺少剑号编码", "an asterisk code without its dagger"),
    "sex_conflict": ("与患者性别不符", "it does not fit the patient's sex"),
    "age_conflict": ("与患者年龄不符", "it does not fit the patient's age"),
    "visit_may_change": ("其他诊断或患者情况可能改变编码", "other diagnoses may change the code"),
    "visit_no_term": (
        "应改用其他编码，但编码表中无确切条目",
        "the edition lacks the code called for",
    ),
    "combined": ("已含于合并编码", "a combination code covers it"),
    "placeholder": ("不是诊断", "not a diagnosis"),
}
_CONTRADICTION = ("与原文不符或原文未提及（{}）", "the text does not bear it out ({})")
_HELP = {
    "zh": """\
编码版本：{edition}
每行是一条不同的诊断原文，涉及行数多的排在前面。只需填写黄色的列；未填写的行不作任何决定。
“审核结果”须给出该条原文的全部编码：
    同意建议编码：选择“确认”。
    改用备选：从下拉列表中选择。每个备选都是完整的结果，其中已含其余编码。
    自行填写：输入一个或多个编码，以分号分隔，如 I10; E11.9。编码后可带名称。
    在建议之外补充：确认; E11.9
    不应编码：选择“无编码”。
诊断状态（确诊、疑似、否认、既往、家族史）默认沿用原文的含义，因此确认“肺结核待排”不会使其计入统计。
    如需更改：在“诊断状态”列中选择，或在单个编码后注明，如 I10; A16.2 [疑似]。
“抽查”是已自动通过的诊断的随机样本，填法相同。
可以排序、筛选、删除整行。请勿删除隐藏的列，并保存为 .xlsx。
本文件含患者诊断原文，请妥善保管。""",
    "en": """\
Edition: {edition}
Each row is a distinct text, the commonest first. Fill in the yellow columns. A row left empty \
decides nothing.
"Decision" gives all the codes of the text:
    To agree with the suggestion, choose "confirm".
    To take an alternative, pick it from the drop-down. Each is complete, with the other codes.
    To give your own, type codes with semicolons between them: I10; E11.9. A name may follow a code.
    To add to the suggestion: confirm; E11.9
    If nothing should be coded, choose "no code".
A code keeps the text's assertion (present, uncertain, negated, history, family), so confirming \
肺结核待排 does not make it count.
    To change it, choose one under "Assertion", or mark a single code: I10; A16.2 [uncertain].
"Audit" is a random sample of texts that were accepted without a coder. Fill it in the same way.
You may sort, filter and delete whole rows. Keep the hidden columns, and save as .xlsx.
This file holds patients' diagnoses.""",
}


def spellings(key: str) -> tuple[str, ...]:
    """Every way to write a word."""
    return _WORDS[key]


ASSERTIONS: dict[str, Assertion] = {
    word: assertion for assertion in get_args(Assertion) for word in spellings(assertion)
}


class Wording:
    """The words of one language."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._at = get_args(Language).index(language)

    def __getitem__(self, key: str) -> str:
        return _WORDS[key][self._at]

    def reason(self, reason: str) -> str:
        """Why a result is doubted. Any reason not listed is a veto, named for its axis."""
        return _REASONS.get(reason, _CONTRADICTION)[self._at].format(reason)

    def help(self, edition: str) -> list[str]:
        """The lines of the help page."""
        return _HELP[self._language].format(edition=edition).splitlines()
