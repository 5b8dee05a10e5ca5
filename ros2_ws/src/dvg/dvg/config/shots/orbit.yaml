# A third of the way round a point 15 m ahead, to the right.
style: steady
pace_mps: 2.5
keyframes:
  - {offset_m: [2.0, -7.5, 0], yaw_deg: 30, pitch_deg: -10}
  - {offset_m: [7.5, -13.0, 0], yaw_deg: 60}
  - {offset_m: [15, -15, 0], yaw_deg: 90}
  - {offset_m: [22.5, -13.0, 0], yaw_deg: 120}
