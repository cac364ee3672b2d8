"""`rankwise forget`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rankwise as rw
from rankwise.core.errors import SettingError


def forget(
    targets: Annotated[
        list[Path], Argument(metavar="STORE_OR_MODEL...", help="Stores and model files.")
    ],
    user: Annotated[list[str] | None, Option(help="A user to erase.")] = None,
    session: Annotated[list[str] | None, Option(help="A guest's session to erase.")] = None,
    older_than: Annotated[
        str | None, Option(help="Prune a store's rows past this age, such as 90d.")
    ] = None,
) -> None:
    """Erase people from stores and model files, or prune a store's old rows."""
    if not (user or session or older_than):
        raise SettingError("Say what to forget, with --user, --session or --older-than.")
    if older_than:
        rw.prune(targets, older_than)
    if user or session:
        rw.forget(targets, user or [], sessions=session or [])
