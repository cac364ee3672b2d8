import json

import numpy as np
import pytest

import rankwise as rw
from rankwise.io import container
from tests.models import fitted, queries


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.rw"


def test_a_file_that_is_cut_off_or_altered_anywhere_is_refused_by_name(path):
    fitted("rankals").save(path)
    whole = path.read_bytes()
    for at in np.geomspace(1, len(whole) - 1, 40).astype(int):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(content)
            with pytest.raises(rw.RankwiseError, match=r"mine\.rw"):
                rw.load(path)


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        fitted("popular").save(path)
    with pytest.raises(rw.RankwiseError, match=r"mine\.rw has format \d.*Upgrade"):
        rw.load(path)


def test_a_file_cannot_name_a_class_of_its_choice(path):
    fitted("popular").save(path)
    description, arrays, _ = container.read_container(path)
    container.write_container(
        path, json.loads(json.dumps(description).replace("popular", "os.system", 1)), arrays
    )
    with pytest.raises(rw.RankwiseError, match=r"no 'os\.system'"):
        rw.load(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "tilt",
        "plapdq-min",
        "stack with msd",
        "lambdamart",
        "ranknet",
        "blend",
        "lightgbm",
        "gru",
        "wig",
        "users",
    ],
)
def test_wrong_shapes_and_indices_under_a_sound_checksum_never_reach_a_kernel(name, path):
    fitted(name).save(path)
    description, arrays, _ = container.read_container(path)
    for key, array in arrays.items():
        wrong = [array[:-1], array[..., :-1]] if array.size and array.ndim else []
        if array.dtype in (np.int32, np.int64) and array.size:
            wrong.append(array + 10**6)
        for changed in wrong:
            container.write_container(path, description, arrays | {key: changed})
            try:
                model = rw.load(path)
                data = (
                    (queries(1),)
                    if name in ("lambdamart", "ranknet", "blend", "lightgbm", "gru", "wig")
                    else ()
                )
                answer = (
                    model.predict(*data)["forecast"]
                    if hasattr(model, "predict")
                    else model.rank(*data).score
                )
            except rw.RankwiseError:
                continue
            # Only a part whose length is free can be cut and still load.
            assert changed.shape != array.shape and np.isfinite(np.asarray(answer)).all(), key
