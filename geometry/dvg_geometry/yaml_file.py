"""The YAML files that users write."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from dvg_geometry.errors import DvgError
from dvg_geometry.strict import Strict, describe_invalid

MAX_FILE_BYTES, MAX_VALUES = 64_000, 20_000

Contents = TypeVar("Contents", bound=Strict)


class _NoRepeats(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases are counted as if they were written out, before any is."""
        nodes: list[Any] = [node]
        for each in nodes:
            if not isinstance(each, yaml.ScalarNode):
                nodes += each if isinstance(each, tuple) else each.value
            if len(nodes) > MAX_VALUES:
                raise yaml.MarkedYAMLError(problem="its aliases make it too large", problem_mark=node.start_mark)
        return super().construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError) as error:  # as for the date 2027-13-45
            raise yaml.MarkedYAMLError(
                problem=f"{node.value!r:.40} is no value", problem_mark=node.start_mark
            ) from error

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
