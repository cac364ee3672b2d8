"""Requests that work on the model which is being served."""

from rankwise.rules.sources import NO_CHANCES
from rankwise.serve.answers import Fields
from rankwise.serve.service import Service

_TAGS = ["tea", "tea", "mugs", "jam"]


def examples_for(service: Service) -> dict[str, Fields | str]:
    """Return the fields of a request for each path that needs some, by GET or by POST.

    A path that this model cannot answer has the reason instead.
    """
    scored = [{"item": f"item-{at + 1}", "score": 1 - at / 10} for at in range(len(_TAGS))]
    tagged = [entry | {"tags": [tag]} for entry, tag in zip(scored, _TAGS, strict=True)]
    examples: dict[str, Fields | str] = {"/diversify": {"items": tagged, "n": 3}}
    if service.serves == "users":
        return examples | _for_users(service)
    if service.serves == "documents":
        return examples | _for_documents(service)
    if service.serves == "queries":
        usual = service.searcher.usual_request().model_dump(
            include={"query", "vector"}, exclude_none=True
        )
        return examples | {"/search": usual | {"n": 5}}
    return examples | {"/forecast": {"items": scored}}


def _for_users(service: Service) -> dict[str, Fields | str]:
    # Ids go as text, since JavaScript would round a long number.
    users, labels = service.users, service.users.labels
    kept = (user for user in users.starting_with("") if service.visitor(user).user is not None)
    retired = None if users.items is None else users.items.retired
    code = 0 if retired is None else int(retired.argmin())
    user, item = next(kept, "newcomer"), str(labels.ids[code])
    has_chances = users.pipeline.stage.scorer.gives_chances
    return {
        "/recommend": {"user": user, "n": 5},
        "/recommend/batch": {"users": [user], "n": 5},
        "/similar": {"item": item, "n": 5},
        "/audience": {"item": item, "n": 5} if has_chances else NO_CHANCES,
        "/history": {"user": user, "limit": 5},
        "/items": {"search": labels.names[code][:20], "limit": 5},
    }


def _for_documents(service: Service) -> dict[str, Fields]:
    features = service.queries.features
    categories = {name: next(iter(own), None) for name, own in features.categories.items()}
    rows = [dict.fromkeys(features.names, value) | categories for value in (0.2, 0.9)]
    return {"/rank": {"documents": [{"features": row} for row in rows]}}
