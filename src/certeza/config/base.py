"""What every section of the configuration shares."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    if min(str(path)) < " ":
        # In double quotes, TOML reads the \t of "C:\temp" as a tab.
        raise ValueError("write a Windows path with forward slashes, or in single quotes")
    return (info.context["folder"] / path.expanduser()).absolute() if info.context else path


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
Code = int | float | str
