"""Reads the paper suite's result files."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from dvg.evaluation.trial import Trial
from dvg_geometry.errors import DvgError
from dvg_geometry.stored import Stored, read_stored
from dvg_geometry.strict import Strict
from dvg_model.runtime.description import Style

MAX_FILE_BYTES = 500_000_000
_FIX = "give a file that `dvg evaluate --suite paper` wrote"


class Run(Strict):
    model_config = ConfigDict(extra="ignore")
    run: int = Field(ge=0)
    scene: str
    scene_seed: int = Field(ge=0)
    style: Style
    crashed: bool
    min_clearance_m: float
    path: list[Annotated[list[float], Field(min_length=7, max_length=7)]] = Field(min_length=1)


class _Figures(Stored):
    model_config = ConfigDict(extra="allow")
    settings: Trial
    runs: int = Field(ge=1)
    crashes: int


class Result(_Figures):
    rows: list[Run]

    @property
    def figures(self) -> dict[str, Any]:
        return self.model_dump(exclude={"rows"})

    @property
    def label(self) -> str:
        trial = self.settings
        flown = "ideal camera" if trial.ideal_camera else f"{trial.vehicle}, {'guard' if trial.guard else 'no guard'}"
        seen = ", unseen look" * (trial.look == "unseen") + (f", {trial.view_deg:g}° view" if trial.view_deg else "")
        return f"{trial.policy} ({flown}{seen})"


def read_results(paths: list[Path]) -> dict[str, Result]:
    """By label. All must be of the same scenes and starts."""
    results: dict[str, Result] = {}
    for path in paths:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise DvgError(f"{path} is not a file of under {MAX_FILE_BYTES // 10**6} MB; {_FIX}")
        if (suite := read_stored(_Figures, path, _FIX).settings.suite) != "paper":
            raise DvgError(f"{path} is of the {suite} suite; {_FIX}")
        label = (result := read_stored(Result, path, _FIX)).label
        results[f"{label} {len(results) + 1}" if label in results else label] = result
    if len({(result.settings.seed, result.settings.scene) for result in results.values()}) > 1:
        raise DvgError("these results are of different scenes; evaluate each policy with the same --seed and --scene")
    return results
