"""The pages' templates. Whatever is put into one stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAGES = Environment(
    loader=PackageLoader("dvg.report", "pages"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def page(name: str, /, **values: Any) -> bytes:
    return _PAGES.get_template(f"{name}.html").render(values).encode(errors="replace")
