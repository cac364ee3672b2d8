"""Help that follows from the records of models and methods, loaded only when it is asked for."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from typer.core import TyperCommand

from rankwise.recipe.settings import METHODS_BELOW, MODELS_BELOW

RERANKERS = "One of the re-rankers below."


def _models() -> Mapping[str, str]:
    from rankwise.formats import names

    return {
        name: (inspect.getdoc(model) or "").split("\n\n")[0]
        for name, model in zip(names.MODEL_NAMES, names.MODELS.values(), strict=True)
    }


def _methods() -> Mapping[str, str]:
    from rankwise import diversity

    return {name: method.about for name, method in diversity.METHODS.items()}


def _rerankers() -> Mapping[str, str]:
    from rankwise import diversity

    return {name: method.about for name, method in diversity.RERANKERS.items()}


_LISTS: dict[str, tuple[str, Callable[[], Mapping[str, str]]]] = {
    MODELS_BELOW: ("Models", _models),
    METHODS_BELOW: ("Diversity methods", _methods),
    RERANKERS: ("Re-rankers", _rerankers),
}


class ListingCommand(TyperCommand):
    """A command whose help ends with each list that one of its options points to."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        helps = [getattr(parameter, "help", None) or "" for parameter in self.params]
        for pointer, (title, entries) in _LISTS.items():
            if any(pointer in text for text in helps):
                with formatter.section(title):
                    formatter.write_dl(list(entries().items()))
