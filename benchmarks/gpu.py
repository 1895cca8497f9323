"""Times `full` bundles on a GPU and on the CPU, and compares what each codes.

python benchmarks/gpu.py TEXTS BUNDLE...
"""

import argparse
import time
from pathlib import Path

import torch
from speed import ONE_TEXT, distinct_texts

from rrnorm_core import Normalizer, Result
from rrnorm_core.evaluation.figures import percent
from rrnorm_core.workers import every_core

FEW = 500
"""How many texts one core codes, and how many are compared."""


def timed(normalizer: Normalizer, texts: list[str]) -> tuple[int, list[list[Result]]]:
    """Texts a second, and their results. Other texts first start the models and any workers."""
    normalizer.normalize([t[::-1] for t in texts] if normalizer.workers > 1 else [ONE_TEXT])
    started = time.perf_counter()
    results = normalizer.normalize(texts)
    return round(len(texts) / (time.perf_counter() - started)), results


def agreement(some: list[list[Result]], others: list[list[Result]]) -> float:
    """The share of texts with the same terms, at the same status."""
    outcomes = (
        [{(r.term, r.status) for r in row} for row in rows[:FEW]] for rows in (some, others)
    )
    return percent(sum(a == b for a, b in zip(*outcomes, strict=True)), FEW)


def measure(bundle: Path, texts: list[str]) -> dict[str, float]:
    """One bundle's figures."""
    torch.cuda.reset_peak_memory_stats()
    on_gpu = Normalizer.load(bundle, device="cuda", threads=1)
    speed, results = timed(on_gpu, texts)
    in_tens = [row for at in range(0, FEW, 10) for row in on_gpu.normalize(texts[at : at + 10])]
    one_core, on_cpu = timed(Normalizer.load(bundle, device="cpu", threads=1), texts[:FEW])
    figures = {"GPU and one core": speed, "one core": one_core}
    for name, device in (("GPU and every core", "cuda"), ("every core", "cpu")):
        shared = Normalizer.load(bundle, device=device, workers=every_core())
        figures[name], _ = timed(shared, texts)
    return figures | {
        "GPU memory of a process (GB)": round(torch.cuda.max_memory_allocated() / 2**30, 1),
        "same as the CPU (%)": agreement(results, on_cpu),
        "same in batches of ten (%)": agreement(results, in_tens),
    }


def main() -> None:
    """Print texts a second, memory and agreement for each bundle."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("bundles", type=Path, nargs="+")
    parser.add_argument("--size", type=int, default=10_000)
    args = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, {every_core()} cores, torch {torch.__version__}")
    for bundle in args.bundles:
        print(bundle.name, measure(bundle, distinct_texts(args.texts, args.size)), flush=True)


if __name__ == "__main__":
    main()
