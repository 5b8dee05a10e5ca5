"""The paper suite's figures, in words."""

from typing import Any

_FIGURES = {
    "Crashes": "{crashes} of {runs}",
    "Crash rate, with its 95% interval": "{crash_rate:.1%} ({crash_interval[0]:.1%} to {crash_interval[1]:.1%})",
    "Crashes by the paper's six rays": "{six_ray_crashes}",
    "Speed, m/s": "{speed_mps:.1f}",
    "Height, m": "{height_m:.1f}",
    "RMS jerk, m/s^3": "{rms_jerk_mps3:.1f}",
    "Guard interventions": "{interventions}, for {guarded_share:.1%} of the time",
    "Reference dataset": "{reference_dataset}",
    "Kinetic FID": "{kinetic_fid:.2f}",
    "CImTr score": "{cimtr_score:.1f}",
    "CImTr score, pairs shuffled": "{cimtr_shuffled_score:.1f}",
    "CImTr FID": "{cimtr_fid:.3f}",
    "CImTr diversity": "{cimtr_diversity:.3f}",
}


def figure_rows(results: list[dict[str, Any]]) -> list[tuple[str, list[str]]]:
    """Each figure that some result has, with a dash for those that lack it."""
    rows = [(name, [_cell(pattern, result) for result in results]) for name, pattern in _FIGURES.items()]
    return [(name, cells) for name, cells in rows if set(cells) != {"-"}]


def _cell(pattern: str, result: dict[str, Any]) -> str:
    try:
        return pattern.format(**result, crash_rate=result["crashes"] / result["runs"])
    except (KeyError, TypeError, ValueError, IndexError):
        return "-"
