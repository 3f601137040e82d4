# What the robot is told about its surroundings. Use it with
#   make run CONFIG=config/example.yaml
#   busser demo --config config/example.yaml
#   ros2 launch busser_bringup sim.launch.py config:=config/example.yaml
# A key that is left out keeps its default. docs/reference.md lists them all. Lengths are metres.
version: 1

tray:
  length: 0.25
  width: 0.14
  places: 2

motion:
  speed: 0.25  # m/s; slower than the default, as befits a first run

clearing:
  policy: busser
