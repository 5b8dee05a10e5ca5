"""`dvg doctor`."""

import typer

from dvg.cli.fly import option
from dvg.settings import parse_settings


def doctor(
    context: typer.Context,
    connection: str = option("connection"),
    system_id: int | None = option("system_id"),
    sensors: str = option("sensors"),
    shadow: bool = option("shadow", "--shadow"),
    vehicle: str = option("vehicle"),
    envelope: str | None = option("envelope"),
    policy: str = option("policy"),
    provider: str = option("provider"),
) -> None:
    """Run the preflight checks, and name the fix for each that fails. It commands nothing."""
    from dvg.doctor import examine

    refused = False
    for check in examine(parse_settings(context.params)):
        refused |= check.refuses
        print(f"{'FAIL' if check.refuses else 'warn' if check.fix else 'ok':5}{check.name}: {check}", flush=True)
    raise typer.Exit(int(refused))
