import logging

import pytest


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def remark(caplog):
    """Return the last line that a reader said."""
    caplog.set_level(logging.INFO, "rankwise")
    return lambda: caplog.messages[-1]
