"""The sheet's words in each language. A sheet in either is read with the words of both."""

from collections.abc import Sequence
from typing import get_args

from rrnorm_core.pages.language import Language
from rrnorm_core.results import Assertion
from rrnorm_core.review.reasons import reason_in_words

_WORDS: dict[str, tuple[str, ...]] = {
    # Chinese, English, then other spellings that are understood.
    "review": ("待审核", "Review"),
    "audit": ("抽查", "Audit"),
    "help": ("说明", "Help"),
    "rows": ("行数", "Rows"),
    "text": ("诊断原文", "Text"),
    "context": ("例句或患者", "Examples or patient"),
    "evidence": ("依据与疑点", "Evidence"),
    "suggestion": ("建议编码", "Suggestion"),
    "entry": ("审核结果", "Decision"),
    "more": ("补充编码", "More codes"),
    "reach": ("适用范围", "Applies to"),
    "kind_phrase": ("该短语", "phrase"),
    "kind_text": ("相同原文", "same text"),
    "kind_row": ("本条记录", "this row"),
    "assertion": ("诊断状态", "Assertion"),
    "coder": ("审核人", "Coder"),
    "note": ("备注", "Note"),
    "record": ("记录（勿改）", "Record (do not edit)"),
    "option": ("备选", "Option"),
    "confirm": ("确认", "confirm", "確認", "同意", "正确", "对", "是", "ok", "yes", "y", "√", "✓"),
    "nothing": ("无编码", "no code", "無編碼", "不编码", "无需编码", "nocode", "none"),
    "by_text": ("逐条审核", "text by text", "逐條審核"),
    "replaces": ("改第{}条", "replaces {}"),
    "holds": (
        "它使旁边的诊断待审；若会改变它们，请选“逐条审核”",
        'It holds back its neighbours. If it changes them, choose "text by text"',
    ),
    "keys": ("记录：", "Row: "),
    "sex": ("性别：", "Sex: "),
    "male": ("男", "male"),
    "female": ("女", "female"),
    "age": ("年龄：", "Age: "),
    "department": ("科室：", "Department: "),
    "others": ("其他诊断：", "Other diagnoses: "),
    "doctor_code": ("医生编码：", "Doctor's code: "),
    "search": ("查编码", "Find a code"),
    "query": (
        "在下面的黄色格中输入名称、别名、编码开头或拼音首字母，多个词用空格分开，然后回车。",
        "Type a name, an alias, the start of a code or pinyin initials below, and press Enter.",
    ),
    "codes": ("编码表", "Codes"),
    "code": ("编码", "Code"),
    "term": ("名称", "Term"),
    "aliases": ("别名", "Also called"),
    "initials": ("拼音首字母", "Initials"),
    "present": ("确诊", "present", "现患"),
    "uncertain": ("疑似", "uncertain", "待排", "suspected"),
    "negated": ("否认", "negated", "排除", "denied"),
    "history": ("既往", "history", "既往史"),
    "family": ("家族史", "family"),
}
_HELP = {
    "zh": """\
编码版本：{edition}
只需填写黄色的列；未填写的行不作任何决定。能完成的行数多的排在前面。
“适用范围”说明一个决定管多远：
    该短语：凡含有它的诊断都适用，不论序号、标点、大小写。请按“确诊”编码；\
各条原文自己的疑似、否认、既往照常生效。
    相同原文：只用于一字不差的原文。
    本条记录：只用于这位患者的这一条诊断。若对所有患者都成立，可改选“相同原文”。
“审核结果”须给出“诊断原文”的全部编码：
    同意建议编码：选择“确认”。
    改用别的编码：从下拉列表中选择，第二个编码在“补充编码”中选择。\
带“改第2条”的选项只替换那一条建议，其余保留。
    自行填写：输入完整的编码，以分号分隔，如 {0}; {1}。编码后可带名称。可在“查编码”页查找。
    在建议之外补充：确认; {1}
    不是诊断，也不影响旁边的诊断：选择“无编码”。
    短语的编码要看上下文，或它会改变旁边的诊断：选择“逐条审核”，含有它的原文将在下一张表中逐条列出。
原文自身带有疑似、否认等含义而系统未能识别时，在“诊断状态”列中选择，\
或在单个编码后注明，如 {0}; {1} [疑似]。
编码与患者性别、年龄不符时仍会等待审核；看过患者情况后再次确认，才会通过。
“抽查”是已自动通过的记录的随机样本，填法相同。请逐行填写，不要只填有错的行，否则算出的准确率会有偏差。
可以排序、筛选、删除整行。请勿删除隐藏的列，并保持文件格式不变。
本文件含患者信息，请妥善保管。""",
    "en": """\
Edition: {edition}
Fill in the yellow columns. A row left empty decides nothing. Those that finish the most rows come \
first.
"Applies to" says how far a decision reaches:
    phrase: every text that holds it, however numbered or punctuated. Code it as if present: each \
text's own doubt, denial or history still applies.
    same text: only this exact text.
    this row: only this diagnosis of this patient. If it holds for everyone, choose "same text".
"Decision" gives all the codes of "Text":
    To agree with the suggestion, choose "confirm".
    To take another code, pick it from the drop-down, and a second under "More codes". A choice \
marked "replaces 2" changes that suggestion and keeps the rest.
    To give your own, type full codes with semicolons between them: {0}; {1}. A name may follow a \
code. The page "Find a code" looks them up.
    To add to the suggestion: confirm; {1}
    If the words are no diagnosis and change none beside them, choose "no code".
    If a phrase depends on its text, or changes its neighbours, choose "text by text". Its texts \
then come in the next sheet.
If the words hold a doubt or denial that was missed, choose it under "Assertion", or mark a single \
code: {0}; {1} [uncertain].
A code that does not fit the patient's sex or age waits until it is confirmed with that in view.
"Audit" is a random sample of rows that needed no coder. Fill in every row, not only the wrong \
ones, or the measured precision will be biased.
You may sort, filter and delete whole rows. Keep the hidden columns, and save as .xlsx.
This file holds patients' data.""",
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
        """Why a result is doubted."""
        return reason_in_words(reason, self._language)

    def help(self, edition: str, codes: Sequence[str]) -> list[str]:
        """The lines of the help page, with two of the edition's codes as examples."""
        return _HELP[self._language].format(*codes, edition=edition).splitlines()
