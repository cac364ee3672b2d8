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


def fields_with_arrays(value, field=()):
    """Yield each array's name in the file, with the kind and field that hold it."""
    if isinstance(value, list):
        for part in value:
            yield from fields_with_arrays(part, field)
    elif isinstance(value, dict):
        for name, part in value.get("fields", value).items():
            if "fields" in value:
                yield from fields_with_arrays(part, (value["kind"], name))
            elif name in ("array", "column", "text") and isinstance(part, str):
                yield part, field
            else:
                yield from fields_with_arrays(part, (*field, name))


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
    held = list(fields_with_arrays(description))
    assert {key for key, _ in held} == set(arrays)
    # A forecaster holds many parts of one kind, which one `verify` checks. Take the first and last.
    ends = {key for order in (held, held[::-1]) for key in {f: k for k, f in order}.values()}
    for key in sorted(ends):
        array = arrays[key]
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
