"""The colcon package. Links beside this file bring in the other packages and the launch files."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NODES = [path for path in sorted(Path("dvg/nodes").glob("*.py")) if "def main(" in path.read_text(encoding="utf-8")]

setup(
    name="dvg",
    version="0.4.0",
    packages=find_packages(),
    package_data={
        "dvg.config": ["*.yaml", "*.xml", "*.rviz", "shots/*"],
        "dvg.report": ["pages/*"],
        "dvg_model": ["policies/*/*.*", "references/*/*"],
        "dvg_sim": ["shaders/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/dvg"]),
        ("share/dvg", ["package.xml"]),
        ("share/dvg/launch", glob("launch_files/*.launch.py")),
        ("share/dvg/config", glob("dvg/config/*.yaml") + glob("dvg/config/*.rviz")),
    ],
    entry_points={
        "console_scripts": [
            "prepare = dvg.preparation:main",
            *(f"{path.stem} = dvg.nodes.{path.stem}:main" for path in NODES),
        ]
    },
)
