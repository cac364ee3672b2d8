"""`rankwise forget`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def forget(
    targets: Annotated[
        list[Path], Argument(metavar="STORE_OR_MODEL...", help="Stores and model files.")
    ],
    user: Annotated[list[str] | None, Option("--user", help="A user to erase.")] = None,
    session: Annotated[
        list[str] | None, Option("--session", help="A guest's session to erase.")
    ] = None,
    older_than: Annotated[
        str | None, Option("--older-than", help="Prune a store's rows past this age, such as 90d.")
    ] = None,
) -> None:
    """Erase people from stores and model files, or prune a store's old rows."""
    from rankwise.core.errors import SettingError
    from rankwise.formats import forgetting

    if not (user or session or older_than):
        raise SettingError("Say what to forget, with --user, --session or --older-than.")
    if older_than:
        forgetting.prune(targets, older_than)
    if user or session:
        forgetting.forget(targets, user or [], sessions=session or [])
