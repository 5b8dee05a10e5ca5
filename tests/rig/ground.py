"""The pilot's transmitter and ground station."""

from pymavlink.dialects.v20 import development as mavlink

from rig.tap import packed

START_CHANNEL = 8


class Ground:
    def __init__(self, system_id=1):
        self.system_id, self.outbox = system_id, []
        self.channels, self.transmitting = [1500] * 7 + [1000] + [0] * 10, True

    def send(self, message):
        self.outbox.append(packed(message, 255, 190))

    def command(self, number, *parameters):
        padded = [*parameters, *[0] * (7 - len(parameters))]
        self.send(mavlink.MAVLink_command_long_message(self.system_id, 1, number, 0, *padded))

    def set_mode(self, mode):
        self.command(mavlink.MAV_CMD_DO_SET_MODE, 1, mode.main, mode.sub)

    def set_switch(self, on):
        self.channels[START_CHANNEL - 1] = 2000 if on else 1000

    def transmit(self):
        """What has to go now. Call it 20 times a second or more."""
        if self.transmitting:
            self.send(mavlink.MAVLink_rc_channels_override_message(self.system_id, 1, *self.channels))
        return [self.outbox.pop(0) for _ in range(len(self.outbox))]
