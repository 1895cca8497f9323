import pytest

from rrnorm_core.text.undecodable import is_undecodable

TEXTS = ["否认COPD", "排除HIV感染", "COPD家族史", "未见PE", "疑似2型糖尿病，高血压", "无COPD"]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize(
    ("written", "read", "errors"),
    [
        ("gbk", "utf-8", "replace"),
        ("gbk", "utf-8", "surrogateescape"),
        ("gbk", "latin-1", "strict"),
        ("utf-8", "latin-1", "strict"),
        ("utf-8", "cp1252", "replace"),
        ("utf-8", "gb18030", "replace"),
    ],
)
def test_a_text_read_in_another_encoding_is_undecodable(text, written, read, errors):
    assert not is_undecodable(text)
    assert is_undecodable(text.encode(written).decode(read, errors))


@pytest.mark.parametrize("text", ["??COPD", "鍚﹁COPD", "鏃?OPD", "锟斤拷锟斤拷COPD", "SjÃ¶gren"])
def test_so_is_one_that_lost_bytes_on_the_way(text):
    assert is_undecodable(text)


@pytest.mark.parametrize(
    "text",
    [
        *("Sjögren", "Ménière's disease", "Guillain-Barré综合征", "COPD??", "肺炎??胃炎"),
        *("Ⅱ°烧伤", "1.0×0.8cm", "张××", "38°±1", "紫绀，槌状指", "发绀?", "鎖骨骨折", "濡泄", ""),
    ],
)
def test_rare_characters_and_signs_are_not(text):
    assert not is_undecodable(text)
