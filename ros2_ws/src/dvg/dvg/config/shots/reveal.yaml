# It looks at the ground, and then up at the horizon as it climbs on.
style: steady
pace_mps: 3
keyframes:
  - {offset_m: [8, 0, 1], pitch_deg: -45}
  - {offset_m: [32, 0, 10], pitch_deg: -5}
