"""`dvg report` and `dvg vote`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from dvg.cli.progress import track


def report(
    results: Annotated[list[Path], typer.Argument(help="Files from `dvg evaluate --suite paper`.")],
    out: Annotated[Path, typer.Option(help="A new folder.")],
    clips: Annotated[int, typer.Option(min=0, help="How many of each scene's runs get clips.")] = 1,
) -> None:
    """Write a page with policies side by side: figures, paths over each scene, and clips."""
    from dvg.report.report import write_report
    from dvg.report.results import read_results

    write_report(read_results(results), out, clips, track)
    print(f"Report: {out / 'index.html'}")


def vote(
    folder: Annotated[Path, typer.Argument(help="A report's folder, which also keeps the votes.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="On this machine only; by default a free one.")] = 0,
    results: Annotated[bool, typer.Option("--results", help="Print the votes so far, and serve nothing.")] = False,
) -> None:
    """Serve a blind A/B page, on which people choose between a report's clips."""
    from dvg.report.booth import Booth
    from dvg.report.votes import Poll

    poll = Poll(folder)
    poll.votes()  # a damaged file is refused before anyone votes
    if not results:
        with Booth(poll, port) as booth, contextlib.suppress(KeyboardInterrupt):
            print(f"Vote at http://127.0.0.1:{booth.server_port}/ ; Ctrl-C ends it", flush=True)
            booth.serve_forever()
    for each in poll.standings():
        counts = f"{each.wins} to {each.losses}, {each.ties} for neither, from {each.voters} voters"
        print(f"{each.first} over {each.second}: {each.preference}; {counts}")
