"""The pour: tare, tip, weigh, top up, and end upright whatever happens."""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from busser.devices.clock import Clock
from busser.devices.scale import Scale
from busser.devices.servo import Servo
from busser.errors import Failure, SkillError
from busser.skills.pour.controller import TICK, Attempt, Controller, Sample
from busser.skills.pour.cylinder import earliest_tilt
from busser.skills.pour.flow_watch import FlowWatch
from busser.skills.pour.gauge import Gauge
from busser.skills.pour.request import PourProgress, PourRequest, PourResult, Trace
from busser.skills.pour.stop_early import StopEarly
from busser.skills.pour.tipper import Tipper

SHORTFALL_ML = 1.0  # less than this is not worth tipping the cup again
TOP_UP_MARGIN = 0.18  # rad below the last attempt's final tilt, where a top-up slows down
SERVO_PATIENCE = 0.5  # s for which a faulty servo is still asked to go upright
RETURN_SECONDS = 10.0


def pour(
    request: PourRequest,
    servo: Servo,
    scale: Scale,
    clock: Clock,
    *,
    controller: Controller | None = None,
    cancelled: Callable[[], bool] = lambda: False,
    report: Callable[[PourProgress], None] = lambda progress: None,
) -> PourResult:
    """Pour, blocking until the cup is upright again. `cancelled` and `report` are called at 60 Hz.

    A fault, a cancel or Ctrl-C is returned as the result's `failure`, with the amount poured.
    Any other exception is raised once the cup is upright.
    """
    controller = controller or StopEarly()
    job = _Job(request, servo, scale, clock, cancelled, report)
    try:
        job.fill(controller)
    except SkillError as error:
        return job.give_up(error)
    except KeyboardInterrupt:
        return job.give_up(SkillError(Failure.CANCELLED, "interrupted"))
    except BaseException:
        job.rescue()
        raise
    return job.result(None, "")


class _Job:
    def __init__(
        self,
        request: PourRequest,
        servo: Servo,
        scale: Scale,
        clock: Clock,
        cancelled: Callable[[], bool],
        report: Callable[[PourProgress], None],
    ) -> None:
        self._request, self._clock, self._cancelled, self._report = request, clock, cancelled, report
        self._began = self._now = self._deadline = clock.now()
        self._dt = TICK
        self._tipper = Tipper(servo)
        self._gauge = Gauge(scale, self._now)
        self._scale_is_sound = True
        self._grams = 0.0  # the best figure so far
        self._rows: list[tuple[float, float, float]] = []

    def fill(self, controller: Controller) -> None:
        while not self._gauge.tared:
            self._tick()
        last_tilt = None
        for _ in range(1 + controller.top_ups):
            last_tilt = self._tip(controller, last_tilt)
            doubt = self._return_and_weigh()
            if self._request.target_ml - (self._grams + doubt) / self._request.density < SHORTFALL_ML:
                break

    def give_up(self, error: SkillError) -> PourResult:
        stopped = self._now
        detail = error.detail if self.rescue() else f"{error.detail}; the cup may not be upright"
        with contextlib.suppress(SkillError, KeyboardInterrupt):
            while self._scale_is_sound and self._tipper.has_moved and not self._weigh(stopped):
                self._wait()
                self._read_scale()
        return self.result(error.failure, detail)

    def rescue(self) -> bool:
        """Go upright, deaf to cancels and to the scale's faults. False if the servo does not get there."""
        began = answered = self._now = self._clock.now()
        while not self._tipper.is_upright:
            if self._now - answered > SERVO_PATIENCE or self._now - began > RETURN_SECONDS:
                with contextlib.suppress(Exception):
                    self._tipper.send_upright()
                return False
            with contextlib.suppress(Exception, KeyboardInterrupt):
                self._tipper.turn_back(self._dt)
            with contextlib.suppress(Exception, KeyboardInterrupt):
                self._wait()
                self._tipper.update(self._now)
                answered = self._now
            with contextlib.suppress(Exception, KeyboardInterrupt):
                self._read_scale()
        return True

    def result(self, failure: Failure | None, detail: str) -> PourResult:
        poured = max(self._grams, 0.0) / self._request.density
        trace = Trace(*np.array(self._rows).reshape(-1, 3).T)
        return PourResult(poured, self._now - self._began, failure, detail, trace)

    def _tip(self, controller: Controller, last_tilt: float | None) -> float:
        """One attempt, until the controller has had enough. Gives the tilt at which it ended."""
        request, gauge, tipper = self._request, self._gauge, self._tipper
        began, before = self._now, self._grams / request.density
        cup = max(request.start_ml - before, 1.0), request.cup_height_mm, request.cup_diameter_mm
        steer = controller.begin(
            Attempt(
                request.target_ml - before,
                *cup,
                dry_tilt=earliest_tilt(*cup) if last_tilt is None else max(last_tilt - TOP_UP_MARGIN, 0.0),
                is_top_up=last_tilt is not None,
                noise_ml=gauge.noise / request.density,
                period=gauge.period,
            )
        )
        watch = FlowWatch(request, began, self._grams, last_tilt if before > 1 else None)
        while True:
            poured = gauge.grams / request.density - before
            speed = steer(Sample(self._now - began, tipper.angle, poured, gauge.readings))
            # Whatever a controller says, the cup does not pour on once the target is well passed.
            excess = gauge.level / request.density - request.target_ml
            if speed is None or not math.isfinite(speed) or excess > 25 + gauge.resolution:
                return tipper.angle
            tipper.turn(min(speed, 0.0) if gauge.is_late(self._now) else speed, self._dt, watch.ceiling)
            self._tick()
            watch.update(self._now, tipper.angle, gauge.level, gauge.resolution)

    def _return_and_weigh(self) -> float:
        """Gives the grams by which the settled weight may be out."""
        stopped = self._now
        while not (self._tipper.is_upright and (settled := self._weigh(stopped))):
            if self._now - stopped > RETURN_SECONDS:
                raise SkillError(Failure.SERVO_FAULT, f"it is not upright after {RETURN_SECONDS:.0f} s")
            self._tipper.turn_back(self._dt)
            self._tick()
        if self._grams / self._request.density > 1.3 * self._request.start_ml + 20:
            raise SkillError(Failure.RECEIVER_MOVED, "the scale gained more than the cup held")
        return settled[1]

    def _weigh(self, stopped: float) -> tuple[float, float] | None:
        if settled := self._gauge.settled(self._now, stopped):
            self._grams = settled[0]
        return settled

    def _tick(self) -> None:
        self._wait()
        if self._cancelled():
            raise SkillError(Failure.CANCELLED, "asked to stop")
        self._tipper.update(self._now)
        self._read_scale()

    def _wait(self) -> None:
        """Sleep until the next tick is due. Ticks that were missed are dropped, not hurried through."""
        now = self._clock.now()
        self._deadline = max(self._deadline + TICK, now)
        if now < self._deadline:
            self._clock.sleep(self._deadline - now)
        while (left := self._deadline - (now := self._clock.now())) > TICK / 4:
            self._clock.sleep(left)
        self._dt, self._now = min(now - self._now, 4 * TICK), now

    def _read_scale(self) -> None:
        if self._scale_is_sound:
            try:
                self._gauge.update(self._now)
            except SkillError:
                self._scale_is_sound = False
                raise
            finally:
                self._grams = self._gauge.grams
        seconds, angle = self._now - self._began, self._tipper.angle
        self._rows.append((seconds, angle, self._grams))
        poured = max(self._grams, 0.0) / self._request.density
        self._report(PourProgress(seconds, angle, poured, self._request.target_ml))
