# Repeated while a skill has the arm. A claim that is no longer repeated lapses.

string skill  # the name of its action
bool held     # false gives the arm back
