import gc
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rrnorm_core import Normalizer, RrnormError
from rrnorm_core.batching import without_collection
from rrnorm_core.workers import SLOW, Workers

TEXTS = [
    f"{word}{n}年"
    for n in range(130)
    for word in ("高血压", "否认冠心病", "左膝退变伴游离体", "肺炎已排")
]


def test_workers_give_what_one_process_gives(normalizer, demo_bundle):
    texts = [*TEXTS, None, "胃癌" * 1000, TEXTS[0]]
    alone = normalizer.normalize(texts, suspected="inpatient")
    shared = Normalizer.load(demo_bundle, workers=2)
    assert shared.normalize(texts, suspected="inpatient") == alone
    assert shared._workers._pool
    shared._workers.close()


def test_a_killed_worker_is_reported_and_the_next_call_starts_others():
    def work(share, fatal):
        return os.kill(os.getpid(), signal.SIGKILL) if fatal else [n + 1 for n in share]

    workers = Workers(2, work)
    with pytest.raises(RrnormError, match="worker was killed"):
        workers.map(range(600), True)
    assert workers.map(range(600), False) == list(range(1, 601))
    workers.close()


def test_workers_end_with_a_killed_parent():
    script = """if True:
        import os
        from rrnorm_core.workers import Workers
        workers = Workers(2, lambda share: [os.getpid()])
        print(*workers.map(range(600)), flush=True)
        os.kill(os.getpid(), 9)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.stdout.split()
    time.sleep(0.5)
    for pid in done.stdout.decode().split():
        status = Path(f"/proc/{pid}/status")
        assert not status.exists() or "zombie" in status.read_text()


def test_slow_items_are_shared_though_they_are_few():
    workers = Workers(2, lambda share: [list(share)], shares=SLOW)
    assert workers.suit(range(40)) and not Workers(2, list).suit(range(40))
    shares = workers.map(range(100))
    workers.close()
    assert [item for share in shares for item in share] == list(range(100))
    assert len(shares[0]) > len(shares[-2]) >= SLOW[0]


def test_a_long_list_leaves_the_garbage_collector_as_it_was():
    gc.unfreeze()  # A command that ran earlier in this process may have frozen it.
    with without_collection():
        cycles = [[] for _ in range(30_000)]
        for cycle in cycles:
            cycle.append(cycle)
    assert gc.isenabled()
    del cycles
    assert gc.collect() >= 29_999


@pytest.mark.parametrize("threads", [0, 1])
def test_a_package_is_hidden_only_from_an_import_with_no_other_thread_beside_it(tmp_path, threads):
    (tmp_path / "host.py").write_text("import sys; hidden = 'wave' in sys.modules")
    script = f"""if True:
        import threading
        from rrnorm_core.imports import import_without
        for _ in range({threads}):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        assert import_without("host", "wave").hidden == (not {threads})
        import wave
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
