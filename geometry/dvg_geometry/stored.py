"""The JSON file at the top of a stored format."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from dvg_geometry.errors import DvgError
from dvg_geometry.strict import Strict, describe_invalid


class Stored(Strict):
    format_version: int = 1

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


Kind = TypeVar("Kind", bound=Stored)


def read_stored(kind: type[Kind], path: Path, fix: str) -> Kind:
    try:
        values = json.loads(path.read_bytes())
        version = values.get("format_version") if isinstance(values, dict) else None
        if isinstance(version, int) and version > Stored().format_version:
            raise DvgError(f"{path} has format version {version}, from a newer release; upgrade dvg")
        return kind.model_validate(values)
    except ValidationError as error:
        raise DvgError(f"{path} is damaged ({describe_invalid(error)}); {fix}") from error
    except (OSError, ValueError) as error:
        raise DvgError(f"{path} is damaged ({error}); {fix}") from error
