import csv
import io
import json
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener, url2pathname

import numpy as np
import pytest
from support import refusal

from coolerdiff import CoolerdiffError
from coolerdiff.higlass import server
from coolerdiff.higlass.app import create_app
from coolerdiff.higlass.bigwig import write_bigwig
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.places import Place
from coolerdiff.higlass.scene import Scene
from coolerdiff.higlass.scripts import SCRIPTS, cached_scripts
from coolerdiff.higlass.viewconf import load_layout


@pytest.fixture
def client(result):
    with closing(Catalog(result)) as source:
        yield create_app(source).test_client()


@pytest.fixture
def copy(result, tmp_path):
    return shutil.copytree(result.path, tmp_path / "copy")


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
        return response.read()


@pytest.mark.slow
def test_the_command_prints_its_address_and_ends_quietly_on_ctrl_c(result, monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "yes")
    before = sorted(result.path.rglob("*"))
    command = [sys.executable, "-m", "coolerdiff", "view", result.path, "--port=0", "-r", "20kb"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert b'value="20000" selected' in fetch(url)
            tile = f"{url.replace('?token=', '')}/20000/api/v1/tiles/?d=test.0.0.0"
            with ThreadPoolExecutor(6) as pool:
                answers = set(pool.map(fetch, [tile] * 6))
            assert len(answers) == 1
            assert "dense" in json.loads(answers.pop())["test.0.0.0"]
        finally:
            process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 0
    assert "ssh -N -L" in log and len(log.splitlines()) == 2
    assert sorted(result.path.rglob("*")) == before


def test_a_taken_port_is_refused_unless_it_is_the_default(result, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in refusal("view", result.path, "--port", port)
        monkeypatch.setattr(server, "PORT", port)
        with server.serving(result) as url:
            assert f":{port}/" not in url
            assert b"Regions" in fetch(url)


def test_nothing_of_the_result_is_served_without_the_token(result):
    with server.serving(result, port=0) as url, server.serving(result, port=0) as other:
        site, token = url.split("?token=")
        assert len(token) >= 32 and token not in other
        asked = ["?token={}", "api/v1/tiles/?d=diff.0.0.0&token={}", "{}/10000/list?name=regions"]
        asked += ["{}/10000/api/v1/tiles/?d=diff.0.0.0", "{}/10000/find?text=Sox2"]
        for path in asked:
            assert fetch(site + path.format(token))
            for wrong in ("open", token[:-1], "%C3%A9"):
                with pytest.raises(HTTPError) as refused:
                    fetch(site + path.format(wrong))
                with refused.value as answer:
                    assert answer.code == 403 and b"needs its token" in answer.read()
        with pytest.raises(HTTPError) as refused:
            fetch(site)
        refused.value.close()
    with server.serving(result, port=0, token=False) as url:
        assert url.endswith("/") and b"Regions" in fetch(url)


def test_the_browser_is_not_given_the_token_on_its_command_line(
    result, monkeypatch, capsys, tmp_path
):
    seen = []
    monkeypatch.setenv("HOME", str(tmp_path))

    def browse(address):
        page = Path(url2pathname(address.removeprefix("file://")))
        seen.extend([address, page.read_text(), page.parent.stat().st_mode & 0o077])
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", browse)
    server.view(result, port=0, browser=True)
    url = capsys.readouterr().out.strip()
    assert "token" not in seen[0] and url in seen[1] and seen[2] == 0
    # A snap sees the home folder, but for its hidden files.
    assert seen[0].startswith(f"{tmp_path.as_uri()}/coolerdiff") and not list(
        tmp_path.glob("coolerdiff*")
    )


@pytest.mark.parametrize(
    "path",
    [
        "/run.json",
        "/diff.mcool",
        "/static/../index.html",
        "/static/%2e%2e/%2e%2e/app.py",
        "/scripts/..%2fapp.py",
        "/api/v1/chrom-sizes/?id=../run.json",
        "/api/v1/viewconfs/",
    ],
)
def test_no_file_is_served_by_name(client, path):
    assert client.get(path).status_code == 404


def test_only_local_names_are_answered_on_any_port(client):
    assert client.get("/", headers={"Host": "localhost:1234"}).status_code == 200
    assert client.get("/", headers={"Host": "127.0.0.1.example"}).status_code == 403


def test_a_bad_tile_leaves_the_others_alone(client):
    bad = ["diff.19.0.0", "nothing.0.0", "net-change.x", "gained."]
    tiles = client.get("/api/v1/tiles/", query_string={"d": [*bad, "test.0.0.0"]}).json
    assert "dense" in tiles["test.0.0.0"]
    assert all("dense" not in tiles.get(name, {}) for name in bad)
    assert "error" in client.get("/api/v1/tileset_info/?d=../diff.mcool").json["../diff.mcool"]


def test_the_search_box_and_the_track_dialog_get_their_lists(client, result):
    rows = csv.reader(io.StringIO(client.get("/api/v1/chrom-sizes/?id=diff").text), delimiter="\t")
    assert [(name, int(size)) for name, size in rows] == list(result.chromsizes.items())
    listed = client.get("/api/v1/tilesets/?dt=matrix").json["results"]
    assert {entry["uuid"] for entry in listed} == {"diff", "reference", "test"}


@pytest.mark.parametrize("name", ["diff.mcool", "tracks/n_calls.bw", "viewconf.json"])
def test_a_link_out_of_the_result_is_refused(copy, name):
    (copy / name).symlink_to((copy / name).rename(copy.parent / "elsewhere"))
    assert "outside" in refusal("view", copy)


@pytest.mark.parametrize(
    "name",
    [
        "diff.mcool",
        "tracks/lost.bed2ddb",
        "tracks/n_calls.bw",
        "tracks/index.json",
        "viewconf.json",
    ],
)
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_text("[1]")
    assert name in refusal("view", copy)
    (copy / name).unlink()
    assert name in refusal("view", copy)


def test_other_refusals(result, quiet_result, copy, tmp_path):
    assert "not a result" in refusal("view", tmp_path / "nothing")
    assert "no resolution" in refusal("view", result.path, "-r", "30kb")
    assert "only difference, band" in refusal("view", quiet_result.path, "--layout=side-by-side")
    (copy / "tracks/index.json").write_text('{"format_version": 99}')
    assert "newer" in refusal("view", copy)


def test_offline_without_npm_says_what_to_do(result, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install Node.js" in refusal("view", result.path, "--offline", "--port=0")


@pytest.mark.parametrize(
    ("body", "message"),
    [("echo no route >&2; exit 1", "no route"), ("tar czf x.tgz -C $HERE package", "hash")],
)
def test_offline_keeps_nothing_from_a_failed_fetch(tmp_path, monkeypatch, body, message):
    script = tmp_path / "package" / SCRIPTS[0].file
    script.parent.mkdir(parents=True)
    script.write_text("something else")
    (tmp_path / "npm").write_text(f"#!/bin/sh\n{body}\n")
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("HERE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    with pytest.raises(CoolerdiffError, match=message):
        cached_scripts()
    assert not list((tmp_path / "cache/higlass").iterdir())


def test_any_folder_with_a_scene_can_be_viewed(tmp_path):
    files, chromsizes = {"n-calls": tmp_path / "bars.bw"}, {"chr1": 5000}
    write_bigwig(files["n-calls"], chromsizes, *np.array([[0], [100], [300], [7]]))
    viewconf = load_layout("band", files, {"n-calls": "7"})
    place = Place("a bait", "", 0, [100, 300], [100, 300], [0, 5000])
    Scene("A title", "", viewconf, files, chromsizes, 100, [place]).write(tmp_path)
    with closing(Catalog(tmp_path)) as source:
        client = create_app(source).test_client()
        assert "A title" in client.get("/").text
        assert client.get("/api/v1/tiles/?d=n-calls.0.0").json["n-calls.0.0"]["max_value"] == 7
        assert client.get("/?resolution=200").status_code == 400
