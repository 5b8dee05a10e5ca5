"""The `dvg` command. Each subcommand imports what it needs when it runs, so that `--help` stays quick."""

import sys

import typer

from dvg.cli import bench, calibrate, data, doctor, evaluate, fly, model, plan, report, sim, take
from dvg_geometry.errors import DvgError

app = typer.Typer(
    help="Fly a PX4 drone like a videographer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(fly.fly)
app.command()(sim.sim)
app.command()(doctor.doctor)
app.command()(bench.bench)
app.command()(calibrate.calibrate)
app.command()(plan.plan)
app.command()(evaluate.evaluate)
app.command()(report.report)
app.command()(report.vote)
app.add_typer(data.app, name="data")
app.add_typer(take.app, name="take")
app.add_typer(model.app, name="model")

_EXTRAS = {"rclpy": "ros", "cv2": "cpu"}
_EXTRAS |= dict.fromkeys(("pyarrow", "pycolmap", "scenedetect", "filterpy", "yt_dlp", "distributed", "h5py"), "data")
_EXTRAS |= dict.fromkeys(("torch", "onnxscript", "accelerate", "transformers"), "train")
_EXTRAS |= dict.fromkeys(("moderngl", "psutil"), "sim")


def main() -> None:
    try:
        app()
    except DvgError as error:
        sys.exit(f"dvg: {error}")
    except OSError as error:
        sys.exit(f"dvg: {error}; check the path, its permissions and the free space")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        sys.exit(f"dvg: this command needs {error.name}; install dvg with its `{_EXTRAS[error.name]}` extra")
