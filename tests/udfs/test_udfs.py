from types import SimpleNamespace

import pytest

from rrnorm_core import Normalizer
from rrnorm_udfs import normalize
from rrnorm_udfs.normalize import WorkerBundle, normalize_batch

ITEMS = [(text, None, None) for text in ("高血压", "梅毒伴不适", "2型糖尿病")]


def test_a_text_that_trips_the_pipeline_is_the_only_error(demo_bundle, monkeypatch):
    normalizer = Normalizer.load(demo_bundle)
    read = normalizer.reader.read
    monkeypatch.setattr(
        normalizer, "reader", SimpleNamespace(read=lambda t: int(t) if "梅毒" in t else read(t))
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


@pytest.mark.parametrize(
    ("addresses", "configured", "device"),
    [(["3"], "cpu", "cuda:3"), (None, "cuda", "cuda"), (None, None, "cpu")],
)
def test_a_task_uses_the_gpu_that_spark_gave_it(monkeypatch, addresses, configured, device):
    resources = {"gpu": SimpleNamespace(addresses=addresses)} if addresses else {}
    task = SimpleNamespace(resources=lambda: resources, cpus=lambda: 2)
    monkeypatch.setattr(normalize.TaskContext, "get", lambda: task)
    monkeypatch.setattr(normalize.SparkFiles, "getRootDirectory", lambda: "/files")
    monkeypatch.setattr(normalize, "_load", lambda *arguments: arguments[2:])
    assert WorkerBundle("bundle", "id", configured).load() == (device, 2)
