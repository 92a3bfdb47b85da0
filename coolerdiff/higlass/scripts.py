"""The pinned scripts of the HiGlass app, from a CDN or from a cache that npm fills."""

import base64
import hashlib
import logging
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from coolerdiff.errors import CoolerdiffError

logger = logging.getLogger(__name__)

CDN = "https://cdn.jsdelivr.net/npm"
_NPM_SECONDS = 300


@dataclass(frozen=True)
class Script:
    package: str
    version: str
    file: str
    sha384: str

    @property
    def name(self) -> str:
        return f"{self.package}-{self.version}.js"

    @property
    def url(self) -> str:
        return f"{CDN}/{self.package}@{self.version}/{self.file}"

    def matches(self, content: bytes) -> bool:
        return base64.b64encode(hashlib.sha384(content).digest()).decode() == self.sha384


# In the order of loading.
SCRIPTS = (
    Script(
        "react",
        "17.0.2",
        "umd/react.production.min.js",
        "7Er69WnAl0+tY5MWEvnQzWHeDFjgHSnlQfDDeWUvv8qlRXtzaF/pNo18Q2aoZNiO",
    ),
    Script(
        "react-dom",
        "17.0.2",
        "umd/react-dom.production.min.js",
        "vj2XpC1SOa8PHrb0YlBqKN7CQzJYO72jz4CkDQ+ePL1pwOV4+dn05rPrbLGUuvCv",
    ),
    Script(
        "pixi.js",
        "6.5.10",
        "dist/browser/pixi.min.js",
        "98eYPI3XO3wKMBW5IUYk3WpffOsMLc+0WSK+ZMutD8S5R6e4E7hKIqFKcdHBLOMB",
    ),
    Script(
        "higlass",
        "2.3.5",
        "dist/hglib.min.js",
        "Vt4CT7R3oF8lfLcrTp40ue+JoAEbS5uGFt3VJdc5gh9HOBeMu0r+wXQ/tPvK83iw",
    ),
)


def cached_scripts() -> dict[str, bytes]:
    """The content of each script by name, fetched with npm if the user's cache lacks it."""
    cache = platformdirs.user_cache_path("coolerdiff") / "higlass"
    contents = {}
    for script in SCRIPTS:
        path = cache / script.name
        if not (path.is_file() and script.matches(path.read_bytes())):
            _fetch(script, cache)
        contents[script.name] = path.read_bytes()
    return contents


def _fetch(script: Script, cache: Path) -> None:
    spec, npm = f"{script.package}@{script.version}", shutil.which("npm")
    way_out = f"copy the folder {cache} from a machine where --offline has run"
    if npm is None:
        raise CoolerdiffError(f"--offline needs npm once; install Node.js, or {way_out}")
    logger.info("Fetching %s with npm, into %s", spec, cache)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as work:
        command = [npm, "pack", "--ignore-scripts", "--loglevel=error", spec]
        try:
            subprocess.run(command, cwd=work, capture_output=True, check=True, timeout=_NPM_SECONDS)
        except subprocess.SubprocessError as error:
            said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()
            cause = said.partition("\n")[0] or "no answer"
            raise CoolerdiffError(f"npm could not fetch {spec} ({cause}); {way_out}") from error
        with tarfile.open(next(Path(work).glob("*.tgz"))) as archive:
            member = archive.extractfile(f"package/{script.file}")
            content = member.read() if member else b""
        if not script.matches(content):
            raise CoolerdiffError(f"the {spec} that npm fetched does not have the pinned hash")
        Path(work, script.name).write_bytes(content)
        Path(work, script.name).replace(cache / script.name)
