"""Settings of the `full` profile's models. Importable without torch."""

from typing import Literal

from pydantic import Field

from rrnorm_core.settings import Settings


class Schedule(Settings):
    """How long and how fast a model learns."""

    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)


class EncoderConfig(Schedule):
    """The recall encoder."""

    backbone: str = "google-bert/bert-base-chinese"
    """A Hugging Face name or folder, of the BERT family."""
    layers: int = Field(3, ge=1)
    """How many of the backbone's first layers are kept."""
    dimensions: int = Field(256, ge=8)
    loss: Literal["softmax", "triplet"] = "softmax"
    margin: float = Field(1.0, gt=0)
    """Of the triplet loss, as a distance between unit vectors."""
    negatives: int = Field(4, ge=1)
    """Wrong terms drawn for each text in each epoch."""
    online_negatives: bool = True
    """Mine them anew with the model before each later epoch; otherwise they stay lexical."""
    atomic_sampling: bool = False
    """Also learn from each atom, with the terms assigned to it."""
    epochs: int = Field(4, ge=0)
    """With 0, the backbone is used as it is, which suits one that was trained to compare texts."""
    batch_size: int = Field(32, ge=1)
    learning_rate: float = Field(1.5e-4, gt=0)


class SelectorConfig(Schedule):
    """The knowledge-guided selector."""

    layers: int = Field(4, ge=1)
    """How many first layers it takes from the backbone that the encoder names."""
    branches: bool = True
    """Compare diseases, sites and operations in a masked branch each."""
    candidates: int = Field(8, ge=1)
    """The most that it reads with one mention."""
    epochs: int = Field(2, ge=1)
    batch_size: int = Field(16, ge=1)
    learning_rate: float = Field(1e-4, gt=0)


class NeuralConfig(Settings):
    """The `neural` section of a build's configuration."""

    encoder: EncoderConfig = EncoderConfig()
    selector: SelectorConfig | None = SelectorConfig()
    """Null leaves the selector out: the bundle is then quicker to build and to run."""
    min_examples: int = Field(4000, ge=1)
    """The build's synthetic examples fill the labelled ones up to this number."""
    device: str | None = None
    """Where to train, such as `cpu` or `cuda:1`. By default, on a GPU if there is one."""

    @property
    def learns(self) -> bool:
        """Whether any model sees labels, so that some must be kept back to judge it."""
        return bool(self.encoder.epochs or self.selector)
