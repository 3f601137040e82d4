"""`busser demo`: the whole job in one process, in lockstep with MuJoCo."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from busser.cli.options import AsJson


def demo(
    seed: Annotated[int, typer.Option(min=0, help="Picks the table, and the robot's errors.")] = 0,
    scene: Annotated[Path | None, typer.Option(metavar="YAML", help="A table of your own.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="YAML", help="What the robot is told.")] = None,
    ml: Annotated[float, typer.Option(help="To pour at the end, if the table has a cup.")] = 120.0,
    picture: Annotated[Path, typer.Option(metavar="PNG", help="Of what happened.")] = Path("out/demo.png"),
    viewer: Annotated[bool, typer.Option("--viewer", help="Watch in MuJoCo's viewer, in real time.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only the outcome.")] = False,
    as_json: AsJson = False,
) -> None:
    """Clear a simulated table and pour a drink, with no ROS."""
    from busser.bench.demo import run_demo
    from busser.files import check_outputs
    from busser.sim.scenes import demo_setup

    spec, settings = demo_setup(seed, scene, config)
    check_outputs((picture, (".png",)), inputs=(scene, config))

    def tell(seconds: float, line: str) -> None:
        if not (quiet or as_json):
            print(f"{seconds:5.1f} s  {line}", flush=True)

    outcome = run_demo(spec, settings, ml, picture, viewer, tell)
    if as_json:
        print(json.dumps({**asdict(outcome), "success": outcome.success, "picture": str(picture)}))
    else:
        print(f"{outcome.summary}\nPicture: {picture}")
    raise typer.Exit(0 if outcome.success else 1)
