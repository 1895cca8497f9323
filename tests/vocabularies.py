"""A small English vocabulary and a small table of operations, and bundles built from them."""

import json

import rrnorm_core
from rrnorm_core import BuildConfig

DISEASES = {
    "D101": ["Breast Neoplasms", "Breast Cancer", "Cancer of the Breast"],
    "D102": ["Ovarian Neoplasms", "Ovarian Cancer"],
    "D103": ["Lung Neoplasms", "Lung Cancer"],
    "D104": ["Hepatolenticular Degeneration", "Wilson Disease", "Copper Storage Disease"],
    "D105": ["Myotonic Dystrophy", "DM", "Steinert Muscle Disease"],
    "D106": ["Diabetes Mellitus", "DM", "Insulin Deficiency"],
    "D107": ["Hypertension", "High Blood Pressure"],
    "D108": ["Hemophilia A"],
    "D109": ["Hemophilia B", "Christmas Disease"],
    "D110": ["Kidney Failure", "Renal Insufficiency"],
    "D111": ["Heart Failure", "Cardiac Insufficiency"],
    "D112": ["Pneumonia", "Lung Inflammation"],
    "D113": ["Warfarin Poisoning"],
    "D114": ["Diabetic Retinopathy"],
    "D115": ["Cataract", "Lens Opacity"],
    "D116": ["Liver Failure"],
    "D117": ["Family History of Stroke"],
}
OPERATIONS = {
    "47.0100": "腹腔镜下阑尾切除术",
    "47.0901": "阑尾切除术",
    "51.2200": "胆囊切除术",
    "51.2300": "腹腔镜下胆囊切除术",
    "06.3100": "甲状腺病损切除术",
    "06.4x00": "甲状腺全部切除术",
    "07.2100": "肾上腺病损切除术",
    "54.5902": "肠粘连松解术",
    "78.6501": "股骨内固定装置去除术",
    "78.5501": "股骨内固定术",
    "81.5100": "全髋关节置换",
    "74.1x01": "子宫下段剖宫产术",
}


def labelled(text, label, context=None):
    return {"text": text, "normalized_result": label, "context": context}


def build_bundle(folder, entries, labels=None, **settings):
    folder.mkdir(exist_ok=True)
    table = folder / "termbase.tsv"
    table.write_text("".join(f"{c}\t{n}\n" for c, n in [("code", "name"), *entries]), "utf-8")
    if labels:
        (folder / "labels.json").write_text(json.dumps(labels), "utf-8")
    config = BuildConfig.parse({"synthetic_examples": 400, **settings})
    rrnorm_core.build(table, "test", folder / "bundle", labels and folder / "labels.json", config)
    return folder / "bundle"


def english_bundle(folder, labels=None, **settings):
    entries = [(f"MESH:{code}", name) for code, names in DISEASES.items() for name in names]
    return build_bundle(folder, entries, labels, **settings)


def procedures_bundle(folder, labels=None, **settings):
    return build_bundle(folder, OPERATIONS.items(), labels, **settings)
