"""`dvg data`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.progress import track
from dvg.settings import parse_settings

app = typer.Typer(help="Make datasets.", no_args_is_help=True)


@app.command()
def takes(
    folders: Annotated[list[Path], typer.Argument(help="Takes, or folders of them.")],
    out: Annotated[Path, typer.Option(help="A new folder, or a dataset to add to.")],
    style: Annotated[str | None, typer.Option(help="fpv or steady; by default each take's own.")] = None,
) -> None:
    """Turn takes, the expert's or a pilot's, into a dataset."""
    from dvg.takes.into_dataset import clips_of, source_of
    from dvg.takes.reader import find_takes
    from dvg_data.dataset import Rejection, extended
    from dvg_geometry.threads import threaded

    chosen = parse_settings({"style": style}).style if style else None
    found = {source_of(take): take for take in find_takes(folders)}
    with extended(out) as dataset:
        held = {clip.source for clip in dataset.clips}
        new = {source: take for source, take in found.items() if source not in held}
        dataset.rejected = [each for each in dataset.rejected if each.source not in new]
        with closing(threaded(lambda take: clips_of(take, out, chosen), new.values())) as read:
            for made in track(read, "Reading", len(new)):
                if isinstance(made, Rejection):
                    dataset.rejected.append(made)
                    print(f"Left out {made.source_name}: {made.reason}")
                else:
                    dataset.clips += made
    print(f"Dataset: {out}, with {len(dataset.clips)} clips")
