# One decision of the symbolic planner.

uint8 MOVE=0
uint8 LOOK=1
uint8 ASK=2
uint8 STOP=3

std_msgs/Header header
uint8 kind
string reason
int32 stack -1          # id of the stack to move or to ask about, or -1
int32 host -1           # id of the stack that receives it, or -1
geometry_msgs/Point to  # where a move ends
uint32 moves            # made so far
float64 seconds_to_decide
