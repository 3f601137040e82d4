"""What a stack of glasses can hold, the rules for stacking, and the shape that results."""

from functools import cache
from typing import NamedTuple

from busser.config import Glass, Glasses

MAX_STACK = 4  # four is penalised and five is illegal
GRIP_DEPTH = 0.018  # m by which the fingertips reach below the lowest rim of a stack


class Contents(NamedTuple):
    """A stack. A big glass goes only into a big one, so the big ones are always at the bottom."""

    big: int = 0
    small: int = 0

    @classmethod
    def parse(cls, text: str, most: int = MAX_STACK + 1) -> "Contents":
        """Read `BBS` or `b b s`."""
        letters = "".join(text.upper().split())
        contents = cls(letters.count("B"), letters.count("S"))
        if letters != str(contents) or not 1 <= contents.total <= most:
            raise ValueError(
                f"expected 1 to {most} of B (big) and S (small), bottom first, with no B after an S"
            )
        return contents

    @property
    def total(self) -> int:
        return self.big + self.small

    def fits_into(self, host: "Contents") -> bool:
        """Whether the sizes allow it, whatever the height."""
        return self.big == 0 or host.small == 0

    def may_join(self, host: "Contents") -> bool:
        return self.fits_into(host) and self.total + host.total <= MAX_STACK

    def joined(self, host: "Contents") -> "Contents":
        return Contents(self.big + host.big, self.small + host.small)

    def __str__(self) -> str:
        """From the bottom up, as in `BBS`."""
        return "B" * self.big + "S" * self.small


EMPTY = Contents()

# The order of every likelihood and belief over what a stack holds.
CONTENTS = tuple(
    Contents(big, small)
    for big in range(MAX_STACK + 2)
    for small in range(MAX_STACK + 2 - big)
    if big + small
)


class Layer(NamedTuple):
    glass: Glass
    foot: float  # m above the foot of the stack

    @property
    def rim(self) -> float:
        return self.foot + self.glass.height


def outer_radius(glass: Glass, height: float) -> float:
    return (glass.bottom_diameter + (glass.top_diameter - glass.bottom_diameter) * height / glass.height) / 2


def nesting_rise(inner: Glass, host: Glass) -> float:
    """Height of `inner`'s foot above `host`'s: on the floor, unless the walls wedge first."""
    host_taper = (host.top_diameter - host.bottom_diameter) / (2 * host.height)
    inner_taper = (inner.top_diameter - inner.bottom_diameter) / (2 * inner.height)
    foot_wedges = ((inner.bottom_diameter - host.bottom_diameter) / 2 + host.wall) / host_taper
    rim_wedges = host.height - ((host.top_diameter - inner.bottom_diameter) / 2 - host.wall) / inner_taper
    return max(host.floor, foot_wedges, rim_wedges)


@cache
def layers(contents: Contents, glasses: Glasses) -> tuple[Layer, ...]:
    """The glasses of a stack, from the bottom up."""
    stack: list[Layer] = []
    for glass in [glasses.big] * contents.big + [glasses.small] * contents.small:
        stack.append(Layer(glass, stack[-1].foot + nesting_rise(glass, stack[-1].glass) if stack else 0.0))
    return tuple(stack)


def stack_height(contents: Contents, glasses: Glasses) -> float:
    return max((layer.rim for layer in layers(contents, glasses)), default=0.0)


def stack_radius(contents: Contents, glasses: Glasses) -> float:
    return (glasses.big if contents.big else glasses.small).top_diameter / 2


def glass_in_gap(gap: float, glasses: Glasses) -> Glass | None:
    """The glass whose rim the fingers have closed on, if their gap is that of either."""
    glass = min((glasses.big, glasses.small), key=lambda each: abs(each.top_diameter - gap))
    return glass if -0.007 < gap - glass.top_diameter < 0.003 else None  # pads and rims give a little
