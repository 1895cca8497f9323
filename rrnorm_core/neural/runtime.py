"""Where torch runs the models, and in what precision."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch

from rrnorm_core.errors import RrnormError

Item = TypeVar("Item")
Output = TypeVar("Output")

CPU_TOKENS, GPU_TOKENS = 1024, 65536


def _check_kernels(name: str) -> None:
    """Refuse a card that this build of torch was not compiled for."""
    major, minor = torch.cuda.get_device_capability(name)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # A binary runs on later cards of its own generation; PTX (`compute`), on all later ones.
    usable = (
        (int(generation), int(step)) <= (major, minor)
        and (kind == "compute" or int(generation) == major)
        for kind, generation, step in built
    )
    if built and not any(usable):
        raise RrnormError(
            f"torch {torch.__version__} has no kernels for {torch.cuda.get_device_name(name)} "
            f"(compute capability {major}.{minor}). Install a build of torch that has them, or "
            "name the device 'cpu'."
        )


@dataclass
class Runtime:
    """A device, its fastest safe precision, and how many tokens go to it at once."""

    device: torch.device
    dtype: torch.dtype
    tokens: int

    @classmethod
    def choose(cls, device: str | None = None) -> "Runtime":
        """The device named, else a GPU if there is one."""
        name = device or ("cuda" if torch.cuda.is_available() else "cpu")
        if name == "cpu":
            fast = torch.cpu._is_avx512_bf16_supported()
            return cls(torch.device(name), torch.bfloat16 if fast else torch.float32, CPU_TOKENS)
        gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
        if ("cuda:0" if name == "cuda" else name) not in gpus:
            known = ", ".join(["cpu", *gpus])
            raise RrnormError(f"There is no device '{name}' here. Choose from: {known}.")
        _check_kernels(name)
        return cls(torch.device(name), torch.float16, GPU_TOKENS)

    def place(self, model: torch.nn.Module) -> None:
        """Move a model here. Only its backbone computes in half precision."""
        try:
            model.to(self.device).backbone.precision = self.dtype
        except torch.cuda.OutOfMemoryError:
            raise self._full("the model") from None

    def _full(self, load: str) -> RrnormError:
        return RrnormError(
            f"{self.device} has too little free memory for {load}. Let fewer processes share it "
            "(on Spark, raise spark.task.resource.gpu.amount), or use the CPU."
        )

    def serve(self, model: torch.nn.Module) -> None:
        """The same for inference only, with the backbone's matrices converted once."""
        self.place(model)
        for module in model.eval().backbone.modules():
            if isinstance(module, torch.nn.Linear):
                module.to(self.dtype)

    def map(
        self,
        run: Callable[[list[Item]], Sequence[Output]],
        items: Sequence[Item],
        sizes: Sequence[int],
    ) -> list[Output]:
        """Run a model on items of these token counts, shortest first, and restore their order."""
        order = sorted(range(len(items)), key=sizes.__getitem__)
        outputs: dict[int, Output] = {}
        while len(outputs) < len(items):
            batch = list(self._filled(order, len(outputs), sizes))
            try:
                with torch.no_grad():
                    outputs.update(zip(batch, run([items[n] for n in batch]), strict=True))
            except torch.cuda.OutOfMemoryError:
                if len(batch) == 1:
                    raise self._full("one text") from None
                self.tokens = sum(sizes[n] for n in batch) // 2
        return [outputs[n] for n in range(len(items))]

    def _filled(self, order: list[int], start: int, sizes: Sequence[int]) -> Iterator[int]:
        total = 0
        for place in range(start, len(order)):
            total += sizes[order[place]]
            if total > self.tokens and place > start:
                return
            yield order[place]
