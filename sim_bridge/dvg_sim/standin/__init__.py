"""A stand-in for PX4 that speaks real MAVLink over UDP. It is not PX4: it flies only what dvg asks of one."""
