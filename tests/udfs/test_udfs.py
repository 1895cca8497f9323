from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rrnorm_core import Normalizer, RrnormError
from rrnorm_udfs import bundles
from rrnorm_udfs.bundles import WorkerBundle
from rrnorm_udfs.normalize import normalize_batch
from rrnorm_udfs.recoding import recoded
from rrnorm_udfs.triage import case_batch
from rrnorm_udfs.values import WORKER_REFUSAL

ITEMS = [(text, None, None, None) for text in ("高血压", "梅毒伴不适", "2型糖尿病")]


def test_a_text_that_trips_the_pipeline_is_the_only_error(demo_bundle, monkeypatch):
    normalizer = Normalizer.load(demo_bundle)
    read = normalizer.reader.read
    monkeypatch.setattr(
        normalizer.reader, "read", lambda t, *more: int(t) if "梅毒" in t else read(t, *more)
    )
    found = [results[0] for results in normalize_batch(normalizer, ITEMS, "exclude")]
    assert [result.status for result in found] == ["accepted", "error", "accepted"]
    assert found[1].reason.startswith("ValueError at ")
    assert "梅毒" not in found[1].reason


def test_a_fault_that_no_text_could_pass_stops_the_task(demo_bundle, monkeypatch):
    normalizer = Normalizer.load(demo_bundle)
    monkeypatch.setattr(type(normalizer.ranker), "rank", lambda _, found, *__: int(found[0].text))
    with pytest.raises(Exception, match="rrnorm worker: ValueError") as failure:
        normalize_batch(normalizer, ITEMS, "exclude")
    assert "梅毒" not in str(failure.value)


def test_a_text_that_trips_the_judges_cases_only_goes_unjudged(normalizer, monkeypatch):
    items, cases = [*ITEMS, ("肺炎已排", None, None, None)], normalizer.cases
    tripping = lambda texts, *more: int("梅毒") if ITEMS[1][0] in texts else cases(texts, *more)  # noqa: E731
    monkeypatch.setattr(normalizer, "cases", tripping)
    assert [bool(case) for case in case_batch(normalizer, items)] == [False, False, False, True]


def test_advice_on_memory_gets_through_spark():
    def full(*_, **__):
        raise RrnormError("cuda:0 has too little free memory for one text.")

    with pytest.raises(RuntimeError, match=f"^{WORKER_REFUSAL}cuda:0 has too little"):
        normalize_batch(SimpleNamespace(normalize=full), ITEMS, "exclude")


@pytest.mark.parametrize(
    ("addresses", "configured", "device"),
    [(["3"], "cpu", "cuda:3"), (None, "cuda", "cuda"), (None, None, "cpu")],
)
def test_a_task_uses_the_gpu_that_spark_gave_it(monkeypatch, addresses, configured, device):
    resources = {"gpu": SimpleNamespace(addresses=addresses)} if addresses else {}
    task = SimpleNamespace(resources=lambda: resources, cpus=lambda: 2)
    monkeypatch.setattr("pyspark.TaskContext.get", lambda: task)
    monkeypatch.setattr(bundles, "_load", lambda *arguments: arguments[1:])
    assert WorkerBundle("bundle", "id", configured).load() == (device, 2)


def test_a_task_with_no_context_and_no_archive_reads_the_bundle_where_it_lies(
    monkeypatch, demo_bundle, normalizer
):
    monkeypatch.setattr("pyspark.TaskContext.get", lambda: 1 / 0)
    monkeypatch.setattr("pyspark.SparkFiles.getRootDirectory", lambda: 1 / 0)
    bundle = WorkerBundle(str(demo_bundle), normalizer.bundle_id, archive="hidden.zip")
    assert bundle.load().edition == "demo"
    with pytest.raises(RuntimeError, match=r"cannot see the bundle /nowhere.*volume"):
        WorkerBundle("/nowhere", "id").load()


@given(st.text(st.characters(codec="gbk")), st.sampled_from(["latin-1", "cp1252", "bytes"]))
def test_gbk_comes_back_from_a_single_byte_database(text, stored):
    raw = text.encode("gbk")
    given = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in raw)
    given = {"cp1252": given, "latin-1": raw.decode("latin-1"), "bytes": raw}[stored]
    assert recoded(given, "GBK") == text
    assert recoded(f"肺{text}", "GBK") == f"肺{text}"
