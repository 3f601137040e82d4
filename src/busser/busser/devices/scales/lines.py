"""The lines that serial scales print."""

import re
from typing import NamedTuple

from busser.errors import Failure, SkillError

LONGEST_LINE = 200  # characters
HEAVIEST = 1e6  # g; beyond this a number is not a weight
GRAMS_PER_NEWTON = 1000 / 9.80665

_GRAMS_IN = {
    **dict.fromkeys(("g", "gr", "gram", "grams"), 1.0),
    **dict.fromkeys(("kg", "kgs"), 1000.0),
    **dict.fromkeys(("lb", "lbs", "lbf"), 453.59237),
    "mg": 0.001,
    "oz": 28.349523125,
    "n": GRAMS_PER_NEWTON,
}
_NUMBER = r"(?P<number>[-+]? ?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_FORMATS = {
    "mt-sics": re.compile(rf"s [sd] {_NUMBER} (?P<unit>[a-z]+)"),
    "openscale": re.compile(rf"(?:\d+,)?{_NUMBER},(?P<unit>kg|lbs),(?:[-\d.]+,)*"),
    "plain": re.compile(rf"(?:(?P<label>[a-z][a-z_ ()\[\]]*)[:= ])? ?{_NUMBER} ?(?P<unit>[a-z]*)"),
}
_OUT_OF_RANGE = re.compile(r"s [-+]|(?:.*[^a-z])?(?:ol|over|over ?load(?:ed)?|over ?range)(?:[^a-z].*)?")


class Reading(NamedTuple):
    kind: str
    shape: tuple[str, bool]  # its label and whether a unit follows: the same on every line of one scale
    grams: float


def parse(line: str, unit: str = "g") -> Reading | None:
    """The weight on a line, or None. Raises `SkillError` where the scale says that it is out of range."""
    if len(line) > LONGEST_LINE:
        return None
    text = " ".join(line.lower().split())
    if _OUT_OF_RANGE.fullmatch(text):
        raise SkillError(
            Failure.SCALE_OVERLOADED, f"the load is out of its range: it printed {line.strip()!a}"
        )
    for kind, pattern in _FORMATS.items():
        if match := pattern.fullmatch(text):
            label = (match.groupdict().get("label") or "").strip()
            in_label = [word for word in re.findall("[a-z]+", label) if word in _GRAMS_IN and word != "n"]
            factor = _GRAMS_IN.get(match["unit"] or (in_label or [unit.lower()])[0])
            if factor is None:
                return None
            grams = float(match["number"].replace(" ", "")) * factor
            return Reading(kind, (label, bool(match["unit"])), grams) if abs(grams) < HEAVIEST else None
    return None


def _with_parity(code: int, framing: str) -> int:
    return code if framing == "8N1" else code | (code.bit_count() + (framing == "7O1")) % 2 << 7


class Lines:
    """Cuts a stream of bytes into lines.

    Seven data bits and a parity bit fill the same frame as eight data bits, so the port stays at 8N1 and
    parity is checked here. A byte that fails, or is not ASCII, becomes NUL, which no format matches.
    """

    def __init__(self, framing: str) -> None:
        self.framing = framing
        self._decoding = bytes(b & 0x7F if _with_parity(b & 0x7F, framing) == b else 0 for b in range(256))
        self._rest = b"\0"  # spoils the first line: "52.3" cut from "152.3" would still parse
        self.bad_bytes = 0

    def feed(self, data: bytes) -> list[str]:
        text = data.translate(self._decoding)
        self.bad_bytes += text.count(0)
        *lines, rest = re.split(rb"[\r\n]", self._rest + text)
        self._rest = rest[: LONGEST_LINE + 1]
        return [line.decode() for line in lines if line]

    def encode(self, command: str) -> bytes:
        return bytes(_with_parity(code, self.framing) for code in f"{command}\r\n".encode())
