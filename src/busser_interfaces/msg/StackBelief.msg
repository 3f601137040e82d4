# What is believed of one stack, from every look so far.

int32 id     # kept while the stack stands
int32 place  # the tray place that it stands on, or -1
Stack stack
