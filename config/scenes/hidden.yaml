# A table for `busser demo --scene` and `make run SCENE=`. Metres, in the arm's base frame.
version: 1
seed: 4                 # draws the arm's and the camera's errors, and all noise
stacks:                 # B is a big glass and S a small one, from the bottom up
  - {at: [0.45, 0.02], glasses: BBB}
  - {at: [0.36, 0.022], glasses: S}     # out of the camera's sight, behind the first
  - {at: [0.37, 0.21], glasses: BS}
tray: {at: [0.23, 0.17], yaw: 1.57}
station:                # leave this out for a table with nothing to pour
  cup_at: [0.39, -0.11]
  scale_at: [0.31, -0.26]
  start_ml: 220
  liquid: water
table_height: -0.02
arm_error: 0.008
camera_shift: 0.03
camera_turn: 5          # degrees
