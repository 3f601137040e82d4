# What one depth frame shows, in metres. A field of at most one element is empty when unknown.

std_msgs/Header header                          # the depth frame's stamp, and the table frame
geometry_msgs/Transform[<=1] table_from_camera  # from the optical frame
geometry_msgs/Transform[<=1] base_from_table    # learnt by watching the hand
Stack[] stacks
Thing[] things
Tray[<=1] tray
Hand[<=1] hand
nav_msgs/OccupancyGrid[<=1] occupancy           # 0 free, 100 occupied, -1 unseen
