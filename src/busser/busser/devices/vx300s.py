"""The Interbotix ViperX-300 6DOF.

Offsets, limits, efforts and the fingers' travel are the maker's. Boxes and masses are estimates.
"""

from math import radians

from busser.devices.description import ArmDescription, Box, Gripper, Joint

_X, _Y, _Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_FULL_TURN = (radians(-180), radians(180))

VX300S = ArmDescription(
    base=Box((-0.03, 0.0, 0.036), (0.12, 0.1, 0.036)),
    joints=(
        Joint("waist", (0, 0, 0.079), _Z, _FULL_TURN, 10, 0.80, (Box((0, 0, 0.033), (0.03, 0.05, 0.033)),)),
        Joint(
            "shoulder",
            (0, 0, 0.04805),
            _Y,
            (radians(-106), radians(72)),
            20,
            0.79,
            (Box((0, 0, 0.15), (0.015, 0.03, 0.15)), Box((0.03, 0, 0.3), (0.045, 0.045, 0.018))),
        ),
        Joint(
            "elbow",
            (0.05955, 0, 0.3),
            _Y,
            (radians(-101), radians(92)),
            15,
            0.32,
            (Box((0.1, 0, 0), (0.1, 0.02, 0.018)),),
        ),
        Joint("forearm_roll", (0.2, 0, 0), _X, _FULL_TURN, 2, 0.41, (Box((0.05, 0, 0), (0.05, 0.03, 0.02)),)),
        Joint(
            "wrist_angle",
            (0.1, 0, 0),
            _Y,
            (radians(-107), radians(128)),
            5,
            0.12,
            (Box((0.035, 0, 0.01), (0.033, 0.022, 0.028)),),
        ),
        Joint(
            "wrist_rotate",
            (0.069744, 0, 0),
            _X,
            _FULL_TURN,
            1,
            0.25,
            (Box((0.024, 0, 0), (0.024, 0.03, 0.024)), Box((0.05835, 0, 0), (0.01035, 0.08, 0.018))),
        ),
    ),
    gripper=Gripper(
        joint="left_finger",
        palm=0.0687,
        tip=0.1362,
        inset=0.0135,
        travel=(0.021, 0.057),
        thickness=0.012,
        width=0.02,
        effort=5.0,
    ),
    rest=(0.0, -1.85, 1.55, 0.0, 0.8, 0.0),
    ready=(0.0, -0.35, 0.2, 0.0, 1.72, 0.0),
)
