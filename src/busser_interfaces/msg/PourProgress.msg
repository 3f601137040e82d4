# A pour under way.

std_msgs/Header header
float64 poured_ml
float64 target_ml
float64 tilt  # rad from upright
