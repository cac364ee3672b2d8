import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import rankwise as rw

FILES = {
    "ml-1m": {
        "ratings.dat": "1::10::5::100\n2::11::4::200\n",
        "movies.dat": "10::Amélie (2001)::Comedy|Romance\n11::Heat (1995)::Crime\n",
    },
    "ml-100k": {
        "u.data": "1\t10\t5\t100\n2\t11\t4\t200\n",
        "u.item": "".join(
            f"{film}|01-Jan-1995||page|"
            + "|".join(str(int(at in marked)) for at in range(19))
            + "\n"
            for film, marked in [("10|Amélie (2001)", (5, 14)), ("11|Heat (1995)", (6,))]
        ),
    },
}


@pytest.fixture
def grouplens(tmp_path, monkeypatch):
    """A folder of archives, served on loopback in place of GroupLens."""
    (site := tmp_path / "site").mkdir()
    for name, files in FILES.items():
        with zipfile.ZipFile(site / f"{name}.zip", "w") as archive:
            for file, content in (files | {"README": "Terms."}).items():
                archive.writestr(f"{name}/{file}", content.encode("latin-1"))
        checksum = hashlib.md5((site / f"{name}.zip").read_bytes()).hexdigest()
        (site / f"{name}.zip.md5").write_text(f"MD5 ({name}.zip) = {checksum}\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr("rankwise.io.datasets.GROUPLENS", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("RANKWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield site
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["movielens-1m", "movielens-100k"])
def test_a_name_is_downloaded_once_and_read_like_a_file(name, grouplens):
    assert rw.read_interactions(name).to_frame().rows() == [(1, 10, 5, 100), (2, 11, 4, 200)]
    for file in grouplens.iterdir():
        file.unlink()
    assert rw.read_items(name).to_frame().row(0) == (10, "Amélie (2001)", ["Comedy", "Romance"])


def test_an_archive_that_fails_its_checksum_is_not_kept(grouplens, tmp_path):
    (grouplens / "ml-1m.zip.md5").write_text("0" * 32)
    with pytest.raises(rw.RankwiseError, match=r"Cannot fetch movielens-1m.*MD5"):
        rw.fetch_dataset("movielens-1m")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
