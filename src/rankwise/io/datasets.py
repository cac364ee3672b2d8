"""Named data sets, downloaded once from their makers and kept in a cache."""

import os
import re
import shutil
import zipfile
from pathlib import Path
from typing import NamedTuple

from rankwise.core.errors import InputError, require_choice
from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.io.atomic import atomic_path

GROUPLENS = "https://files.grouplens.org/datasets/movielens"

# Each has its archive's name, and the names of the ratings and the films within it.
DATASETS = {
    "movielens-100k": ("ml-100k", "u.data", "u.item"),
    "movielens-1m": ("ml-1m", "ratings.dat", "movies.dat"),
    "movielens-20m": ("ml-20m", "ratings.csv", "movies.csv"),
    "movielens-latest-small": ("ml-latest-small", "ratings.csv", "movies.csv"),
}


class Dataset(NamedTuple):
    ratings: Path
    items: Path


def fetch_dataset(name: str, *, cache: PathLike | None = None) -> Dataset:
    """Return the paths of a MovieLens set's ratings and items, downloading it the first time.

    The archive must match the MD5 that GroupLens publishes beside it. The cache is `cache`, or
    else RANKWISE_CACHE, or else the user's cache folder. GroupLens's terms are in the README
    that is unpacked beside the data.
    """
    import pooch

    require_choice("data set", name, DATASETS)
    archive, ratings, items = DATASETS[name]
    folder = Path(cache or os.environ.get("RANKWISE_CACHE") or pooch.os_cache("rankwise")) / name
    dataset = Dataset(folder / ratings, folder / items)
    if not all(path.is_file() for path in dataset):
        url = f"{GROUPLENS}/{archive}.zip"
        note(f"Downloading {url} into {folder}. Its README gives GroupLens's terms of use.")
        try:
            _unpack(_download(url, folder), dataset)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(
                f"Cannot fetch {name}: {error} Try again, or download and unpack {url} yourself "
                "and give the paths of its files."
            ) from error
    return dataset


def _download(url: str, folder: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    checksum = Path(pooch.retrieve(f"{url}.md5", None, "archive.md5", folder))
    published = re.search(r"\b[0-9a-f]{32}\b", checksum.read_text(errors="replace").lower())
    checksum.unlink()  # the latest-small archive changes, so a kept checksum could go stale
    if published is None:
        raise ValueError(f"{url}.md5 holds no checksum.")
    return Path(pooch.retrieve(url, f"md5:{published[0]}", "archive.zip", folder))


def _unpack(archive: Path, dataset: Dataset) -> None:
    with zipfile.ZipFile(archive) as packed:
        members = {Path(member).name: member for member in packed.namelist()}
        terms = [name for name in members if name.startswith("README")]
        for name in [*terms, *(path.name for path in dataset)]:
            with (
                packed.open(members[name]) as source,
                atomic_path(archive.parent / name) as partial,
                partial.open("wb") as target,
            ):
                shutil.copyfileobj(source, target)
    archive.unlink()
