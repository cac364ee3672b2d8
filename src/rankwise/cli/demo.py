"""`rankwise demo`"""

from pathlib import Path

from rankwise.cli import options


def demo(
    out: options.OutFolder = Path("rankwise-demo"),
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Show the main jobs on generated data, with no network, and write a report."""
    from rankwise.core.progress import note
    from rankwise.demo.tour import run_demo

    note(f"Open {run_demo(out, seed, threads)} in a browser.")
