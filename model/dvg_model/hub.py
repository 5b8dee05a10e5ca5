"""Finds a checkpoint by any of the names that users give."""

import logging
import re
from pathlib import Path

from dvg_geometry.errors import DvgError
from dvg_model.authors_layout import CONFIG
from dvg_model.checkpoint import HEADER, WEIGHTS
from dvg_model.runtime.bundle import MANIFEST, find_bundle, shipped_policies


def find_checkpoint(source: str) -> Path:
    """A shipped policy, a folder, or `owner/name` on Hugging Face, from which only two files are taken."""
    folder = find_bundle(source) if source in shipped_policies() else Path(source).expanduser()
    if folder.exists():
        if (folder / MANIFEST).exists() and not any((folder / at / HEADER).exists() for at in (".", "checkpoint")):
            raise DvgError(f"{source} is a bundle with no checkpoint in it; give the checkpoint that it was made from")
        return folder / "checkpoint" if (folder / "checkpoint" / HEADER).exists() else folder
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) or folder.parent.exists():
        raise DvgError(
            f"there is no folder {source}; give a checkpoint's folder, or a Hugging Face name such as owner/model"
        )
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        snapshot = Path(hf_hub_download(source, CONFIG)).parent
        hf_hub_download(source, WEIGHTS, revision=snapshot.name)
    except Exception as error:  # the hub and its HTTP client share no narrower base
        raise DvgError(
            f"{source} is no folder here, and its {CONFIG} and {WEIGHTS} could not be downloaded from Hugging Face "
            f"({type(error).__name__}); check the name and the connection, or give a folder with those two files"
        ) from error
    return snapshot
