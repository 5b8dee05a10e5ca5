"""What dvg demands before it works with a link that has not proven itself simulated."""

from dvg.flight.preflight import Check
from dvg.settings import Settings
from dvg_geometry.vehicle import Vehicle


def admission_check(settings: Settings, vehicle: Vehicle, simulated: bool) -> Check:
    """A shadow flight commands nothing, so it needs no measured vehicle and no envelope."""
    if simulated:
        return Check("link", f"{settings.connection} proves that it is simulated")
    commands = not settings.shadow
    demands = {
        "use --sensors real": settings.sensors != "real",
        "leave out --takeoff": settings.takeoff,
        "give a --vehicle file with `measured: true`": commands and not vehicle.measured,
        "give an --envelope": commands and not settings.envelope,
    }
    fixes = ", ".join(fix for fix, needed in demands.items() if needed)
    finding = f"{settings.connection} reports no simulator's ground truth, so it counts as a real vehicle"
    return Check("link", finding, f"{fixes}; or connect to PX4 SITL" if fixes else None)
