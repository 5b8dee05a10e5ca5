# Up, tilting down. It edges forward, where its sensors can see.
style: steady
pace_mps: 2
keyframes:
  - {offset_m: [14, 0, 12], pitch_deg: -35}
