# An upright cylinder that stands on the table.

float64 x       # m
float64 y       # m
float64 radius  # m
float64 height  # m
bool seen true  # false where something only might be hiding
