"""`dvg fly`."""

from typing import Any

import typer

from dvg.settings import FIELDS, FROM_FILES, parse_settings


def option(name: str, *flags: str) -> Any:
    """A command's option, with the default and the help of the setting of that name."""
    field = FIELDS[name]
    return typer.Option(field.default, *flags, help=field.metadata["description"], show_default=name not in FROM_FILES)


def fly(
    context: typer.Context,
    connection: str = option("connection"),
    system_id: int | None = option("system_id"),
    sensors: str = option("sensors"),
    peer: str | None = option("peer"),
    takeoff: bool = option("takeoff", "--takeoff"),
    shadow: bool = option("shadow", "--shadow"),
    vehicle: str = option("vehicle"),
    envelope: str | None = option("envelope"),
    scene: str = option("scene"),
    renderer: str = option("renderer"),
    real_time: bool = option("real_time", "--real-time"),
    policy: str = option("policy"),
    provider: str = option("provider"),
    shot: str | None = option("shot"),
    replay: str | None = option("replay"),
    reverse: bool = option("reverse", "--reverse"),
    style: str = option("style"),
    pace: float | None = option("pace"),
    seed: int = option("seed"),
    duration: float = option("duration"),
    shots: int | None = option("shots"),
    out: str = option("out"),
) -> None:
    """Fly, and record a take for each shot. With no options: one simulated shot."""
    run_flight(context)


def run_flight(context: typer.Context) -> None:
    from dvg.graph import claim_ros_domain
    from dvg.preparation import prepare
    from dvg.supervisor import run_graph

    sources = {name: context.get_parameter_source(name) for name in context.params}
    settings = parse_settings(
        {n: context.params[n] for n, source in sources.items() if source and source.name != "DEFAULT"}
    )
    claim_ros_domain()
    prepare(settings)
    raise typer.Exit(run_graph(settings))
