"""The MAVLink link to PX4, through MAVSDK."""
