"""What a command calls the runs that it is given."""

from pathlib import Path


def name_runs(paths: list[Path], baseline: str | None = None) -> tuple[dict[str, Path], str | None]:
    """Name each run by its file's stem, or by its path where stems clash.

    The baseline is a run's name or a file, which joins the runs if it is not among them.
    """
    files = {path.resolve(): path for path in paths}
    if baseline is not None and Path(baseline).is_file():
        if Path(baseline).resolve() not in files:
            files = {Path(baseline).resolve(): Path(baseline)} | files
        chosen = files[Path(baseline).resolve()]
    else:
        chosen = None
    names = {path: Path(path.name.removesuffix(".gz")).stem for path in files.values()}
    taken = [*names.values(), *(str(path) for path, stem in names.items() if str(path) != stem)]
    names = {path: stem if taken.count(stem) == 1 else str(path) for path, stem in names.items()}
    return {name: path for path, name in names.items()}, names[chosen] if chosen else baseline
