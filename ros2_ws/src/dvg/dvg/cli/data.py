"""`dvg data`."""

from collections import Counter
from contextlib import closing
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.progress import track
from dvg.settings import parse_settings
from dvg_geometry.errors import DvgError

app = typer.Typer(help="Make datasets.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="A new folder, or a dataset to add to.")]
Folder = Annotated[Path, typer.Argument(help="A dataset's folder.")]


class Format(str, Enum):
    tum = "tum"


# A video's name may begin with a dash.
@app.command(context_settings={"ignore_unknown_options": True})
def build(
    inputs: Annotated[list[str], typer.Argument(help="Videos, folders, URLs, or .txt lists of them.")],
    out: Out,
    recipe: Annotated[str, typer.Option(help="dvg, or paper for the paper's far slower reconstruction.")] = "dvg",
    style: Annotated[str | None, typer.Option(help="fpv or steady; by default it is inferred.")] = None,
    lut: Annotated[Path | None, typer.Option(help="A .cube file that takes log footage to Rec. 709.")] = None,
    keep_speech: Annotated[bool, typer.Option("--keep-speech", help="Pay no heed to captions.")] = False,
    cores: Annotated[int | None, typer.Option(min=1, help="By default, all.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler to work on.")] = None,
) -> None:
    """Turn drone videos into a dataset. After an interruption, the same command resumes."""
    from pydantic import ValidationError

    from dvg_data.build import Builder
    from dvg_data.colour import read_cube
    from dvg_data.crew import crew
    from dvg_data.dataset import Rejection, extended
    from dvg_data.inputs import gather
    from dvg_data.plan import Choices
    from dvg_geometry.files import sha256_of
    from dvg_geometry.strict import describe_invalid

    if lut:
        read_cube(lut := lut.absolute())
    try:
        given = {"recipe": recipe.lower(), "style": style and style.lower(), "lut": lut and sha256_of(lut)}
        choices = Choices.model_validate(given)
    except ValidationError as error:
        raise DvgError(f"{describe_invalid(error)}; see `dvg data build --help`") from error
    videos, urls = gather(inputs)
    with crew(scheduler, cores) as executor, extended(out) as dataset:
        for entry in Builder(dataset, choices, lut, keep_speech, executor, track).build(videos, urls):
            if isinstance(entry, Rejection):
                print(f"Left out {entry}", flush=True)
    for note, count in Counter(clip.note for clip in dataset.clips if clip.note).most_common(3):
        print(f"{count} of the clips: {note}")
    print(f"Dataset: {out}, with {len(dataset.clips)} clips; {len(dataset.rejected)} left out")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="The authors' dataset_mini.h5 or dataset_full.h5.")],
    videos: Annotated[Path, typer.Option(help="A folder of its videos, named by their YouTube IDs.")],
    out: Out,
) -> None:
    """Read DroneMotion-99k, which is licensed for non-commercial use only (CC BY-NC-SA 4.0)."""
    from dvg_data.dataset import Rejection, extended
    from dvg_data.dronemotion import TERMS, DroneMotion
    from dvg_data.faults import Fault
    from dvg_geometry.threads import threaded

    paths = DroneMotion(file, videos)
    with extended(out) as dataset:
        dataset.forget(set(paths.names), Fault.FAILED)
        done = dataset.ids()
        with closing(threaded(lambda name: paths.entries(name, dataset, done), paths.names)) as read:
            for entries in track(read, "Reading", len(paths.names)):
                for entry in entries:
                    dataset.add(entry)
                    if isinstance(entry, Rejection) and not Fault.FILTERED.explains(entry.reason):
                        print(f"Left out {entry}")
    print(f"These clips are {TERMS}.\nDataset: {out}, with {len(dataset.clips)} clips")


@app.command()
def export(
    folder: Folder,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    form: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.tum,
    filtered: Annotated[bool, typer.Option("--filtered", help="The smoothed poses that training uses.")] = False,
) -> None:
    """Write each clip's reconstructed path to a file of its own."""
    from dvg_data.dataset import Dataset
    from dvg_data.tum import export_tum

    dataset = Dataset(folder)
    export_tum(dataset, track(dataset.clips, "Writing", len(dataset.clips)), out, raw=not filtered)
    print(f"Paths: {out}, with {len(dataset.clips)} .{form.value} files")


@app.command()
def review(
    folder: Folder,
    keep: Annotated[list[str] | None, typer.Option(help="Keep this rejected clip.")] = None,
    drop: Annotated[list[str] | None, typer.Option(help="Leave this clip out.")] = None,
    out: Annotated[Path | None, typer.Option(help="The page; by default review.html in the dataset.")] = None,
) -> None:
    """Write a page with each clip, its path and its verdict; and overrule verdicts."""
    from dvg.report.review import write_review
    from dvg_data.dataset import Dataset, extended
    from dvg_data.verdicts import overrule

    dataset, out = Dataset(folder), out or folder / "review.html"
    if out.suffix.lower() != ".html":
        raise DvgError(f"{out} does not end in .html; give --out the name of a page")
    if keep or drop:
        with extended(folder) as dataset:
            overrule(dataset, set(keep or ()), set(drop or ()))
    write_review(dataset, out)
    print(f"{len(dataset.clips)} clips are kept.\nPage: {out}")


@app.command()
def takes(
    folders: Annotated[list[Path], typer.Argument(help="Takes, or folders of them.")],
    out: Out,
    style: Annotated[str | None, typer.Option(help="fpv or steady; by default each take's own.")] = None,
) -> None:
    """Turn takes, the expert's or a pilot's, into a dataset."""
    from dvg.takes.into_dataset import clips_of, take_source
    from dvg.takes.reader import find_takes
    from dvg_data.dataset import Rejection, extended
    from dvg_geometry.threads import threaded

    chosen = parse_settings({"style": style}).style if style else None
    found = {take_source(take): take for take in find_takes(folders)}
    with extended(out) as dataset:
        held = {each.source for each in dataset.entries() if each.id}
        new = {source: take for source, take in found.items() if source not in held}
        dataset.rejected = [each for each in dataset.rejected if each.source not in new]
        with closing(threaded(lambda take: clips_of(take, out, chosen), new.values())) as read:
            for made in track(read, "Reading", len(new)):
                if isinstance(made, Rejection):
                    dataset.rejected.append(made)
                    print(f"Left out {made}")
                else:
                    dataset.clips += made
    print(f"Dataset: {out}, with {len(dataset.clips)} clips")
