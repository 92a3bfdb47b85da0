"""Install the wheel, the sdist and the git checkout as a user would, and run each.

Each gets a clean environment outside the checkout. Run with `make wheel-test`.
With --floors, as `make floor-test`, it installs the oldest version of each dependency instead.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parents[1]
CONVERSIONS = """
import cooler, coolerdiff, hictkpy, pandas as pd
pixels = pd.DataFrame({"bin1_id": [0, 1, 1], "bin2_id": [1, 1, 4], "count": [5, 2, 7]})
writer = hictkpy.hic.FileWriter("x.hic", {"c": 5000}, 1000)
writer.add_pixels(pixels)
writer.finalize()
(pixels * [1000, 1000, 1]).to_csv("x.txt", index=False, encoding="utf-16")
for name, options in (("x.hic", {}), ("x.txt", {"chrom": "c"})):
    made = coolerdiff.convert(name, "x.mcool", force=True, **options)
    assert (cooler.Cooler(f"{made}::resolutions/1000").pixels()[:] == pixels).all(axis=None)
"""


def check(source, folder, *pins):
    venv.create(folder / "env", with_pip=True)
    python, command = folder / "env/bin/python", folder / "env/bin/coolerdiff"
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", source, *pins], check=True, cwd=folder
    )

    # Root ignores permissions, so files in place of __pycache__ stand for a read-only install.
    (package,) = folder.glob("env/lib/*/site-packages/coolerdiff")
    for cache in list(package.rglob("__pycache__")):
        cache.rename(cache.with_name("moved"))
        cache.touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    subprocess.run([command, "demo", "-o", "demo"], check=True, cwd=folder, env=environment)
    assert "one step failed" not in (folder / "demo/run.json").read_text()
    assert (folder / "demo/report.html").stat().st_size > 10_000
    assert sys.platform == "darwin" or list((folder / "cache").rglob("*.nbi")), "kernels not cached"

    view = [command, "view", "demo", "--port", "0"]
    with subprocess.Popen(
        view, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            found = (re.search(r"(http://127.0.0.1:\d+)\S*token=(\w+)", x) for x in server.stdout)
            printed, address, token = next(filter(None, found)).group(0, 1, 2)
            fetch = build_opener(ProxyHandler({})).open
            assert b"hglib" in fetch(printed).read()
            viewconf = (folder / "demo/viewconf.json").read_text()
            for uid in set(re.findall(r'"tilesetUid": "([^"]+)"', viewconf)):
                query = f"{address}/api/v1/tileset_info/?d={uid}&token={token}"
                info = json.load(fetch(query))[uid]
                assert "max_pos" in info, info
        finally:
            server.terminate()


def check_floors(folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["hic"]
    check(
        ROOT,
        folder,
        "--only-binary=numpy,h5py,pandas,pyarrow",
        *(own.replace(">=", "==") for own in wanted),
    )
    subprocess.run([folder / "env/bin/python", "-c", CONVERSIONS], check=True, cwd=folder)


if __name__ == "__main__" and "--floors" in sys.argv:
    with tempfile.TemporaryDirectory() as folder:
        check_floors(Path(folder))
    print("The oldest versions of the dependencies install and run")
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as dist:
        subprocess.run([sys.executable, "-m", "build", "--outdir", dist, ROOT], check=True)
        (wheel,), (sdist,) = Path(dist).glob("*.whl"), Path(dist).glob("*.tar.gz")
        for source in (wheel, sdist, f"git+{ROOT.as_uri()}"):
            with tempfile.TemporaryDirectory() as folder:
                check(source, Path(folder))
            print(f"{source} installs and runs", flush=True)
