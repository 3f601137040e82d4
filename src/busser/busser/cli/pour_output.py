"""What `busser pour` shows and leaves behind: a live gauge, the outcome, a plot and a recording."""

import io
import json
import math
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from busser.errors import SkillError
from busser.files import write_atomically
from busser.skills.pour.request import PourProgress, PourRequest, PourResult, Trace

PLOT_FORMATS = (".png", ".svg", ".pdf")


class Display:
    """The gauge is drawn by a thread, and only on a terminal, so a blocked screen never holds up a pour."""

    def __init__(self, request: PourRequest, in_grams: bool, as_json: bool) -> None:
        self.request = request
        self.as_json = as_json
        self.unit, self.per_ml = ("g", request.density) if in_grams else ("mL", 1.0)
        self._latest: PourProgress | None = None
        console = Console(stderr=True)
        self._live = Live(console=console, get_renderable=self._gauge, transient=True, refresh_per_second=8)
        self._shown = console.is_terminal and not as_json

    def __enter__(self) -> None:
        if self._shown:
            self._live.start()

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # the terminal was closed
            self._live.stop()

    def show(self, progress: PourProgress) -> None:
        self._latest = progress

    def amounts(self, poured_ml: float) -> str:
        return f"{poured_ml * self.per_ml:.1f} of {self.request.target_ml * self.per_ml:g} {self.unit}"

    def _gauge(self) -> RenderableType:
        if (now := self._latest) is None:
            return "Finding the servo and the scale"
        row = Table.grid(padding=(0, 2))
        bar = ProgressBar(total=now.target_ml, completed=now.poured_ml, width=30)
        row.add_row(
            bar, self.amounts(now.poured_ml), f"tilt {math.degrees(now.angle):.0f}°", f"{now.seconds:.1f} s"
        )
        return row


def nothing_poured(error: SkillError) -> PourResult:
    return PourResult(0.0, 0.0, error.failure, error.detail, Trace(*np.empty((3, 0))))


def conclude(display: Display, result: PourResult, plot: Path | None, record: Path | None) -> None:
    request = display.request
    summary = f"Poured {display.amounts(result.poured_ml)} in {result.seconds:.1f} s"
    if display.as_json:
        figures = {
            "poured_ml": round(result.poured_ml, 2),
            "poured_g": round(result.poured_ml * request.density, 2),
            "target_ml": request.target_ml,
            "seconds": round(result.seconds, 2),
            "failure": result.failure.words if result.failure else None,
            "cause": result.detail or None,
        }
        print(json.dumps(figures), flush=True)
    else:
        print(summary, flush=True)
    if result.failure:
        print(f"busser: {result.failure.words}: {result.detail}", file=sys.stderr)
    if len(result.trace.seconds) == 0:  # an earlier pour's files are worth more than empty ones
        return
    if record:
        from busser.skills.pour.recording import save_recording

        save_recording(record, request, result)
    if plot:
        _draw(
            plot, display, result.trace, f"{summary}: {result.failure.words}" if result.failure else summary
        )


def _draw(path: Path, display: Display, trace: Trace, title: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    amount, tilt = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    amount.axhline(display.request.target_ml * display.per_ml, color="0.5", linestyle="--", label="target")
    amount.plot(trace.seconds, trace.grams / display.request.density * display.per_ml, label="on the scale")
    amount.set(title=title, ylabel=f"poured ({display.unit})")
    amount.legend(loc="lower right", frameon=False)
    tilt.plot(trace.seconds, np.degrees(trace.angle), color="C1")
    tilt.set(xlabel="time (s)", ylabel="tilt (°)")
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=130)
    write_atomically(path, image.getvalue())
