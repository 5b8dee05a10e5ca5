"""Frozen, checked settings and file contents."""

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

_RULES = {"extra_forbidden": "unknown key", "model_type": "needs keys, each with its value"}


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_value(cls, value: object, field: ValidationInfo) -> object:
        """YAML reads `no` as False, which would otherwise pass as the number 0."""
        parts = value if isinstance(value, list) else [value]
        if (
            any(isinstance(part, bool) for part in parts)
            and cls.model_fields[str(field.field_name)].annotation is not bool
        ):
            raise ValueError("needs a number or a name, not yes, no, true or false")
        return value


def describe_invalid(error: ValidationError) -> str:
    """Name the field, the rule and the value of the first few faults."""
    faults = []
    for fault in error.errors()[:3]:
        field = ".".join(str(part) for part in fault["loc"])
        rule = _RULES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        value = fault["input"]
        shown = f" (got {value!r:.40})" if field and isinstance(value, str | int | float | None) else ""
        faults.append(f"{field}: {rule}{shown}" if field else rule)
    return "; ".join(faults)
