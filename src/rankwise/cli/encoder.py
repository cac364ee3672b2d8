"""`rankwise encoder`"""

from typing import Annotated

from typer import Argument


def encoder(
    name: Annotated[
        str,
        Argument(metavar="NAME_OR_FOLDER", help="Its name on the Hugging Face hub, or a folder."),
    ],
) -> None:
    """Download a sentence encoder, or find it in a folder, for models that were trained with it."""
    from rankwise.core.progress import note
    from rankwise.data.catalogue.encoder import Encoder

    note(f"Models that need the encoder {Encoder.named(name).name} can now use it on this machine.")
