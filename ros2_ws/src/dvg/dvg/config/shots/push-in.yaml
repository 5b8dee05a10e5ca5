# Slowly towards whatever is in the middle of the picture.
style: steady
pace_mps: 2
keyframes:
  - {offset_m: [15, 0, 0]}
