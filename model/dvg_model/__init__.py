"""DVGFormer: the network in torch, its export, and a runtime that needs no torch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dvg_model.runtime.policy import Policy

__all__ = ["Policy"]


def __getattr__(name: str) -> object:
    # Importing ONNX Runtime is slow, and commands that only read a bundle's description should not wait for it.
    if name == "Policy":
        from dvg_model.runtime.policy import Policy

        return Policy
    raise AttributeError(name)
