"""Optional dependencies."""

from importlib.util import find_spec

from rankwise.core.errors import MissingExtraError

_MODULES = {
    "neural": ["torch"],
    "encoder": ["sentence_transformers"],
    "serve": ["fastapi", "prometheus_client", "uvicorn"],
    "postgres": ["psycopg"],
    "cluster": ["distributed"],
}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra: run pip install '.[{extra}]' in rankwise's folder."
        )
