import functools
import hashlib
import http.server
import os
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest

import simnet as sn
from simnet import datasets


def test_the_bundled_sample_has_heavy_tails_and_distinct_titles(sample):
    assert sample.labels.is_unique and sample.shape == (400, 300)
    assert sample.item_degrees.max() > 3 * sample.item_degrees.median()
    assert sample.user_degrees.max() > 5 * sample.user_degrees.median()


@pytest.mark.parametrize("shape", [(10, 10, 30), (2000, 40, 9000), (30, 5000, 9000)])
def test_the_generator_is_seeded_and_makes_any_shape(shape):
    frame = sn.synthetic.ratings(*shape)
    assert frame.equals(sn.synthetic.ratings(*shape)) and not frame.equals(
        sn.synthetic.ratings(*shape, seed=1)
    )
    assert (
        len(frame) == pytest.approx(shape[2], rel=0.1)
        and not frame.duplicated(["user", "item"]).any()
    )
    assert frame["user"].nunique() == shape[0] and frame["item"].max() <= shape[1]
    own = sn.synthetic.group_of(frame["user"]) == sn.synthetic.group_of(frame["item"])
    assert np.mean(own) > 0.3


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a small archive in MovieLens 100K's layout, on loopback."""
    (tmp_path / "site").mkdir()
    with zipfile.ZipFile(path := tmp_path / "site" / "ml-100k.zip", "w") as archive:
        archive.writestr("ml-100k/u.data", "1\t1\t5\t881250949\n2\t1\t4\t881250949\n")
        archive.writestr("ml-100k/u.item", "1|A Film (1995)|01-Jan-1995||0\n")
        archive.writestr("ml-100k/u1.base", "1\t1\t5\t881250949\n")
    checksum = f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
    monkeypatch.setitem(datasets.ARCHIVES, "100k", datasets.Archive(path.name, checksum))
    monkeypatch.setenv("SIMNET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=path.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        site.url, site.archive = f"http://127.0.0.1:{site.server_port}", path
        yield site
        site.shutdown()


def test_a_download_is_checked_cached_and_comes_with_titles_and_terms(server, capsys):
    first = datasets.movielens(url=server.url)
    assert (
        first.labels.tolist() == ["A Film (1995)"]
        and "do not redistribute" in capsys.readouterr().err
    )
    local = datasets.movielens("ml-100K", path=server.archive)
    server.archive.unlink()
    for again in (local, datasets.movielens(url=server.url)):
        pd.testing.assert_frame_equal(again.to_frame(), first.to_frame())


def test_a_changed_archive_is_refused(server, tmp_path):
    server.archive.write_bytes(server.archive.read_bytes() + b"!")
    for source in ({"url": server.url}, {"path": server.archive}):
        with pytest.raises(sn.InputError, match="checksum"):
            datasets.movielens(**source)
    assert not list((tmp_path / "cache").iterdir())


def test_offline_the_error_says_what_to_fetch_and_where_to_put_it(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(sn.InputError) as error:
        datasets.movielens(url=server.url)
    assert (
        f"Download {server.url}/ml-100k.zip yourself and put it at {tmp_path}/cache/ml-100k.zip"
        in str(error.value)
    )


@pytest.fixture
def proxy(server, monkeypatch):
    """A proxy on loopback, which answers every request itself with a page and its `status`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(b"<html>Please log in.</html>")

        do_CONNECT = do_GET

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("all_proxy", f"http://me:secret@127.0.0.1:{mock.server_port}")
        yield mock
        mock.shutdown()


@pytest.mark.parametrize(
    ("scheme", "status", "cause"),
    [
        ("http", 407, "407 Proxy Auth"),
        ("https", 407, "ProxyError"),
        ("http", 200, "not a whole zip"),
    ],
)
def test_a_proxy_that_refuses_is_named(server, proxy, tmp_path, scheme, status, cause):
    proxy.status = status
    with pytest.raises(sn.InputError, match=f"{cause}.*through the proxy.* yourself") as error:
        datasets.movielens(url=server.url.replace("http", scheme))
    assert "secret" not in str(error.value) and not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("address", ["http://", "ftp://127.0.0.1:{}", "http://127.0.0.1:{}x"])
def test_a_proxy_that_is_mistyped_is_no_checksum_mismatch(server, proxy, monkeypatch, address):
    monkeypatch.setenv("all_proxy", address.format(proxy.server_port))
    with pytest.raises(sn.InputError, match=r"Cannot fetch.*through the proxy"):
        datasets.movielens(url=server.url)


def test_a_cache_folder_that_cannot_be_made_is_explained(server):
    with pytest.raises(sn.InputError, match="Choose another folder with cache="):
        datasets.movielens(url=server.url, cache=server.archive / "folder")
