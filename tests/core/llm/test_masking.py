import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rrnorm_core.llm.masking import mask


@pytest.mark.parametrize(
    "marked",
    [
        "肺炎<11010519491231002X>",
        "肺炎<110105 19491231 002X>",
        "身份证 <110 101 1990 0307 123X>",
        "肺炎<110101 1990-03-07 123X>",
        "肺炎<１３８１２３４５６７８>,贫血",
        "肺炎 <138-1234-5678>",
        "肺炎<138 123 45678>",
        "肺炎<138/1234/5678>",
        "肺炎<一三八一二三四五六七八>",
        "肺炎<010-12345678>",
        "肺炎<87654321/87654322>",
        "气胸<00123456>",
        "气胸<123456>",
        "<00123456> G2P1",
        "<123456> G2P1",
        "<00123456> 2型糖尿病",
        "孕38+2 <13812345678>",
        "住院号【<12345>】",
        "床号「<12>」",
        "住院号：<ZY0123>HBV感染",
        "病理号<2019-12345>,2型糖尿病",
        "出生日期<1990-03-07>",
        "骨折<2581517>",
        "骨折(<12345>)",
        "<li.lei@example.org>",
        "血压180/110mmHg,孕38+2周,2019-03-05术后,pT2N1M0",
        "高血压3级 180/110,2型糖尿病",
        "血小板100000/ul,HBV-DNA 2000000IU/ml,hCG 150000,WBC 12.5×10^9/L",
        "颈3445椎间盘突出,淋巴结转移(12/16)",
        "胸101112椎体骨折,C34567,CA199升高,IDH1突变",
        "颈3/4、4/5、5/6椎间盘突出,T11-12囊肿,第三四五六七八肋骨折",
        "腺癌(C34.901 M814000/3),大小4.2×3.5cm",
        "体表20-29%烧伤,体重1880g,14、24牙本质敏感,G1P1 39+3周,2016年3月",
    ],
)
def test_private_numbers_are_masked_and_clinical_ones_stay(marked):
    parts = marked.replace(">", "<").split("<")
    expected = "".join("*" * len(part) if i % 2 else part for i, part in enumerate(parts))
    assert mask("".join(parts)) == expected


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.sampled_from(["", "气胸", "肺炎，", "腰痛 ", "孕3产1次(", "高血压3级 ", "ZY", "\ud800"]),
    st.lists(st.text("0123456789０９", min_size=3, max_size=8), min_size=2, max_size=5),
    st.sampled_from(["", " ", "-", "/", ".", "_", "，", "、", " - ", "·", "\n", "\u200b", ") "]),
    st.sampled_from(["", " G2P1", "肺炎", "，2型糖尿病", "】", " L4椎体骨折", " U型"]),
)
def test_a_long_number_is_hidden_however_it_is_divided(before, groups, separator, after):
    number = separator.join(groups)
    masked = mask(before + number + after)
    assert masked == before.replace("\ud800", "*") + "*" * len(number) + after


@settings(derandomize=True, deadline=None)
@given(st.text("肺胸颈c号Ⅲ /-.x级g0129\ud800"))
def test_masking_changes_characters_only_into_the_mask(text):
    assert all(new in (old, "*") for old, new in zip(text, mask(text), strict=True))
    assert mask(text).encode() or not text
