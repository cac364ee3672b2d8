"""What a command calls the runs that it is given."""

from pathlib import Path


def name_runs(paths: list[Path], baseline: str | None = None) -> tuple[dict[str, Path], str | None]:
    """Name each run by its file's stem, or by its path where stems clash.

    The baseline is a run's name or a file, which joins the runs if it is not among them.
    """
    files = {path.resolve(): path for path in paths}
    chosen = Path(baseline) if baseline is not None and Path(baseline).is_file() else None
    if chosen is not None and chosen.resolve() not in files:
        files = {chosen.resolve(): chosen} | files
    names = {path: Path(path.name.removesuffix(".gz")).stem for path in files.values()}
    taken = [*names.values(), *(str(path) for path, stem in names.items() if str(path) != stem)]
    names = {path: stem if taken.count(stem) == 1 else str(path) for path, stem in names.items()}
    baseline = baseline if chosen is None else names[files[chosen.resolve()]]
    return {name: path for path, name in names.items()}, baseline
