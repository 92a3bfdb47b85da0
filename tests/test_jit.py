"""A cache of compiled code that fails is a miss."""

import errno

import pytest
from numba.core import config
from numba.core.caching import IndexDataCacheFile

from coolerdiff.jit import kernel


def double(x):
    return 2 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 30])
def test_a_damaged_cache_is_made_again(cache, suffix, kept):
    kernel(double)(1)
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert kernel(double)(2) == 4
    again = kernel(double)
    assert again(3) == 6 and again.stats.cache_hits


def test_a_full_quota_stops_nothing(cache, monkeypatch):
    def full(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert kernel(double)(2) == 4
    assert not list(cache.rglob("*.nb?"))
