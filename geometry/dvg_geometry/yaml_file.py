"""The YAML files that users write."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from dvg_geometry.errors import DvgError
from dvg_geometry.strict import Strict, describe_invalid

MAX_FILE_BYTES = 64_000

Contents = TypeVar("Contents", bound=Strict)


class _NoRepeats(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.append(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, contents: type[Contents], page: str) -> Contents:
    """`page` is the part of the manual that describes the file."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DvgError(f"{path} is over {MAX_FILE_BYTES} bytes; give a YAML file as {page} describes")
    return parse_yaml(path.read_bytes(), contents, str(path), page)


def flow_yaml(contents: Strict) -> str:
    """On one line."""
    values = contents.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(values, default_flow_style=True, sort_keys=False, width=MAX_FILE_BYTES).strip()


def parse_yaml(text: bytes, contents: type[Contents], path: str, page: str) -> Contents:
    try:
        return contents.model_validate(yaml.load(text, _NoRepeats))
    except ValidationError as error:
        raise DvgError(f"{path}: {describe_invalid(error)}; see {page} for the keys") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise DvgError(f"{path}, line {line}: {error.problem}; correct the YAML") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise DvgError(f"{path} is not plain YAML text ({error}); save it as UTF-8") from error
