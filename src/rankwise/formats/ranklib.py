"""RankLib's text models, read and written.

A tree goes left when float32(x) ≤ float32(threshold). Features count from 1, and a missing
value is 0. The format has no feature names, so an export keeps them in comments.
"""

import json
import re
from collections import defaultdict
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.data.search.features import Features
from rankwise.formats import portable
from rankwise.rankers import ImportedLinear, ImportedTrees, Ranker
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.rankers.tree import Tree, TreeSplit
from rankwise.rankers.trees import Trees

_TREES = ["LambdaMART", "MART", "Random Forests"]
_LINEAR = ["Coordinate Ascent", "Linear Regression", "AdaRank"]
_NAME = re.compile(r'^## Feature ([0-9]+) = (".*")$', re.MULTILINE)
_HIGHEST_NUMBER = 2**31 - 2


def write_trees(model: TreeRanker, request: portable.Request) -> str:
    """Return trees as a LambdaMART model."""
    portable.require_no_gaps(model, model.learned_gaps(), "RankLib", request)
    numbers = _numbers(model.features_)
    return _text("LambdaMART", model.features_, numbers, ensemble(model.trees_, numbers))


def write_linear(model: LinearRanker, request: portable.Request) -> str:
    """Return weights on the raw features as a Coordinate Ascent model."""
    numbers, linear = _numbers(model.features_), portable.linear_of(model, "RankLib", request)
    terms = zip(linear.column, (linear.weight / linear.deviation).tolist(), strict=True)
    body = " ".join(f"{numbers[at]}:{weight!r}" for at, weight in terms)
    return _text("Coordinate Ascent", model.features_, numbers, body)


def _text(kind: str, features: Features, numbers: list[int], body: str) -> str:
    named = zip(numbers, features.names, strict=True)
    comments = [f"## Feature {n} = {json.dumps(name)}" for n, name in named if name != str(n)]
    return "\n".join([f"## {kind}", *comments, "", body, ""])


def _numbers(features: Features) -> list[int]:
    numbers = features.numbers
    if numbers is not None and numbers[0] >= 1 and numbers[-1] <= _HIGHEST_NUMBER:
        return numbers
    if numbers is None:
        note("RankLib knows features only by number. The export's first lines give each one's.")
    else:
        warn(
            f"RankLib cannot use feature numbers from {numbers[0]} to {numbers[-1]}, so the export "
            "renumbers them in order from 1, as its first lines show. Renumber its input too."
        )
    return list(range(1, len(features) + 1))


def ensemble(trees: Trees, numbers: list[int]) -> str:
    """Return the XML of some trees, whose columns RankLib knows by these numbers."""
    thresholds = portable.finite(trees.threshold)

    # RankLib joins the trimmed lines and finds children by position, so each tag has its own line.
    def inside(opening: str, lines: list[str], closing: str = "</split>") -> list[str]:
        return [opening, *(f"\t{line}" for line in lines), closing]

    def leaf(node: int) -> list[str]:
        return [f"<output> {portable.single(trees.value[node])} </output>"]

    def split(node: int, depth: int, left: list[str], right: list[str]) -> list[str]:
        return [
            f"<feature> {numbers[trees.feature[node]]} </feature>",
            f"<threshold> {portable.single(thresholds[node])} </threshold>",
            *inside('<split pos="left">', left),
            *inside('<split pos="right">', right),
        ]

    lines = []
    for number, root in enumerate(portable.fold_trees(trees, leaf, split), 1):
        lines += inside(f'<tree id="{number}" weight="1.0">', inside("<split>", root), "</tree>")
    return "\n".join(inside("<ensemble>", lines, "</ensemble>"))


def read_ranklib(text: str) -> Ranker:
    """Return the ranker in a RankLib model's text."""
    kind = text.partition("\n")[0].removeprefix("##").strip()
    body = "\n".join(line for line in text.split("\n") if not line.lstrip().startswith("#"))
    names = {int(number): str(json.loads(name)) for number, name in _NAME.findall(text)}
    if kind in _TREES:
        return _read_trees(body, names)
    if kind in _LINEAR:
        return _read_linear(body, names, has_constant=kind == "Linear Regression")
    readable = ", ".join(_TREES + _LINEAR)
    raise InputError(f"its kind is {kind[:40]!r}, and only these can be read: {readable}")


def _features(used: set[int], names: dict[int, str]) -> Features:
    numbers = sorted(used | names.keys()) or [1]
    require(numbers[0] >= 1, "a feature's number is below 1")
    return Features([names.get(number, str(number)) for number in numbers], numbers)


def _read_linear(body: str, names: dict[int, str], has_constant: bool) -> Ranker:
    weights: dict[int, float] = defaultdict(float)
    for number, weight in (term.split(":") for term in body.split()):
        weights[int(number)] += float(weight)  # AdaRank may pick a feature many times
    constant = weights.pop(0, 0.0) if has_constant else 0.0
    require(weights, "it has no weights")
    features = _features(set(weights), names)
    ordered = np.array([weights[number] for number in features.numbers or []])
    return ImportedLinear.of("RankLib", features, ordered, constant)


def _read_trees(body: str, names: dict[int, str]) -> Ranker:
    # A forest has many ensembles. Inside a root of ours, no entity can be declared either.
    root = fromstring(f"<model>{body}</model>")
    features = _features({int(tag.text or "") for tag in root.iter("feature")}, names)
    column = {number: at for at, number in enumerate(features.numbers or [])}
    ensembles = len(root.findall("ensemble"))
    trees = [
        _tree(tree[0], _as_single(tree.attrib["weight"]) / ensembles, column)
        for tree in root.iterfind("ensemble/tree")
    ]
    require(trees, "it has no trees")
    return ImportedTrees.of("RankLib", features, Trees.of(trees, len(features)))


def _tree(root: Element, weight: float, column: dict[int, int]) -> Tree:
    nodes = list(root.iter("split"))
    splits = [node for node in nodes if node[0].tag == "feature"]
    leaves = [node for node in nodes if node[0].tag != "feature"]
    label = {node: at for at, node in enumerate(splits)}
    label |= {node: ~at for at, node in enumerate(leaves)}

    def split(node: Element) -> TreeSplit:
        feature, threshold = column[int(node[0].text or "")], _as_single(node[1].text)
        return TreeSplit(feature, threshold, threshold >= 0, label[node[2]], label[node[3]])

    values = [weight * _as_single(node[0].text) for node in leaves]
    return Tree.of([split(node) for node in splits], values)


def _as_single(text: str | None) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(float(text or "")))
