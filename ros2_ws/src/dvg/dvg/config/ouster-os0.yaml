# An example: an Ouster OS0-128 on top, and a camera on a gimbal. The airframe hides what lies further below.
# Everything else is a guess at a 2 kg quadrotor. Measure your own, and then add `measured: true`.
radius_m: 0.4
tracking_margin_m: 1.3
start_bubble_m: 4.1
thinnest_obstacle_m: 0.2
delay_s: 0.3
drag_per_s: 0.2
limits: {speed_mps: 5, climb_mps: 2, descent_mps: 1, braking_mps2: 3, jerk_mps3: 6, yaw_rate_dps: 120}
start_channel: 7
gimbal: three-axis
camera: {width: 1920, height: 1080, view_deg: 80, fps: 30, mount: {forward_m: 0.1, up_m: -0.1}}
sensors:
  - kind: cloud
    topic: ouster/points
    view_deg: 360
    lowest_deg: -25
    highest_deg: 45
    spacing_deg: 0.71
    range_m: 35
    sky: clear
    mount: {up_m: 0.2}
