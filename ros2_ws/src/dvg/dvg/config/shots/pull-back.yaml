# Backwards and up, looking down at where it began.
style: steady
pace_mps: 2.5
keyframes:
  - {offset_m: [-20, 0, 6], pitch_deg: -15}
