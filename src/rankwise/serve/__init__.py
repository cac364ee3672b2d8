"""A model behind HTTP."""

from typing import TYPE_CHECKING

from rankwise.core.extras import require_extra
from rankwise.core.types import Frame
from rankwise.data.items import Items
from rankwise.model.base import Model

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = ["create_app"]


def create_app(
    model: Model,
    *,
    items: Items | Frame | None = None,
    token: str | None = None,
    max_n: int = 1000,
    max_body: int = 8 * 2**20,
) -> "FastAPI":
    """Return an ASGI application for a fitted model, with its kernels already warm.

    `items` gives titles, tags and groups where the model has none. With a `token`, every route
    that uses the model needs the header `Authorization: Bearer TOKEN`. `max_body` is in bytes.
    """
    require_extra("serve", "Serving")
    from rankwise.serve.routes import build_app

    return build_app(model, items, token, max_n, max_body)
