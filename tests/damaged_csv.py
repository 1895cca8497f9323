"""CSV files with the faults of real exports, made at random."""

HEADER = ["hospital_id", "diagnosis_id", "diagnosis_text", "ward"]
_TEXTS = [
    "2型糖尿病",
    "否认COPD",
    "冠心病,房颤",
    "高血压\n慢性胃炎",
    '"肺炎"',
    "右肾结石",
    "宫颈鳞癌",
]


def damaged(chance, kinds=("quotes", "line ends", "encoding")):
    """Each row's text by its number, the file, its stated encoding, and the kinds of damage."""
    damages = {kind for kind in kinds if chance.random() < 0.45}
    texts = {number: chance.choice(_TEXTS) for number in range(chance.randint(3, 12))}
    rows = [
        ["H1", str(number), _cell(text, chance), _cell("内科", chance)]
        for number, text in texts.items()
    ]
    for _ in range(chance.randint(1, 3) if "quotes" in damages else 0):
        row, at = chance.choice(rows), chance.choice([2, 2, 3])
        cell = row[at]
        row[at] = chance.choice([f'"{cell}', f'{cell}"', cell.removesuffix('"')])
    ends = ["\n", "\r\n", "\r"]
    usual = chance.choice(ends)
    encoding, other = chance.sample(["UTF-8", "GB18030"], 2)
    content = b""
    for row in [HEADER, *rows]:
        end = chance.choice(ends) if "line ends" in damages else usual
        is_odd = "encoding" in damages and chance.random() < 0.3
        content += (",".join(row) + end).encode(other if is_odd else encoding)
    return texts, content, encoding, damages


def _cell(text, chance):
    is_quoted = any(mark in text for mark in ',"\n') or chance.random() < 0.2
    return '"' + text.replace('"', '""') + '"' if is_quoted else text
