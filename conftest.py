from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _examples_write_in_a_scratch_folder(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["Path"] = Path
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
