"""Configuration: strict models, read from YAML."""

from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from rrnorm_core.errors import RrnormError


class Settings(BaseModel):
    """Base of every configuration section. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: Any, origin: str = "The configuration") -> Self:
        """Validate plain values. The message names each bad key, never its value."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, fault['loc'])) or 'top level'}: "
                + ("unknown key" if fault["type"] == "extra_forbidden" else fault["msg"])
                for fault in error.errors()
            )
            raise RrnormError(f"{origin} is not valid. {faults}") from None

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read and validate a YAML file."""
        return cls.parse(read_yaml(path), str(path))


def read_yaml(path: str | Path) -> Any:
    """The values in a YAML file. Errors give the line but do not quote it: it may hold a secret."""
    try:
        return yaml.safe_load(Path(path).read_bytes()) or {}
    except OSError as error:
        raise RrnormError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise RrnormError(f"{path} is not valid YAML{line}.") from None
    except yaml.YAMLError:
        raise RrnormError(f"{path} is not YAML text. Save it as UTF-8.") from None
