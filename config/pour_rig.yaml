# ROS parameters of the one-servo pouring rig. Factory settings need none of them. Use it with
#   ros2 launch busser_bringup pour_rig.launch.py servo:=/dev/ttyUSB0 scale:=/dev/ttyACM0 params_file:=config/pour_rig.yaml
# docs/pouring-rig.md says how to set the devices up, and docs/reference.md lists every key.
/**:
  ros__parameters:
    servo:
      id: 1
      baud: 0  # found by ping
      reverse: false  # true if negative rotation tips the cup
    scale:
      kind: "auto"  # or plain, openscale, mt-sics
      baud: 0  # found by listening; giving it saves seconds
      framing: "auto"  # keep the quotes, or ROS reads 7E1 as a number
      unit: "g"  # of a line that names none
      axis: "-z"  # the way that a load pushes; keep the quotes, or ROS reads y as true
      counts_per_force: 1000000.0  # of a Net F/T, from its web page
    pouring:
      weights: ""  # from `busser train pour`, instead of the shipped ones
