"""No module imports itself by way of others, not even in a function or only for its types."""

import grimp
import numpy as np
from scipy.sparse.csgraph import connected_components


def circles(package):
    """Return each group of modules that can all reach each other."""
    graph = grimp.build_graph(package, cache_dir=None)
    names = np.array(sorted(graph.modules))
    imports = [np.isin(names, list(graph.find_modules_directly_imported_by(n))) for n in names]
    count, group = connected_components(np.array(imports), connection="strong")
    groups = [names[group == each].tolist() for each in range(count)]
    return [modules for modules in groups if len(modules) > 1]


def test_the_package_has_no_circle():
    assert circles("rankwise") == []


def test_a_circle_through_a_function_and_a_type_is_found(tmp_path, monkeypatch):
    modules = {
        "__init__": "",
        "a": "import planted.b",
        "b": "def late():\n    from planted import c",
        "c": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from planted.a import A",
        "d": "import planted.a",
    }
    (tmp_path / "planted").mkdir()
    for name, code in modules.items():
        (tmp_path / f"planted/{name}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    assert circles("planted") == [["planted.a", "planted.b", "planted.c"]]
