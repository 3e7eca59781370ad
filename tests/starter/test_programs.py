import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from jalon.core.base.errors import JalonError
from jalon.starter import programs


def test_the_temporal_binary_runs():
    assert "Server" in subprocess.check_output([programs.temporal_binary(), "--version"], text=True)


def test_a_temporal_on_the_path_comes_first(tmp_path, monkeypatch):
    (tmp_path / "temporal").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert programs.temporal_binary() == tmp_path / "temporal"


def test_an_interrupted_install_is_redone_once_however_many_ask(tmp_path, monkeypatch):
    attempts = []

    async def download(spec, prefix):
        (prefix / "bin").mkdir(parents=True)
        attempts.append(spec)
        if len(attempts) == 1:
            raise ConnectionError("cut off")

    monkeypatch.setattr(programs, "_download", download)
    with pytest.raises(JalonError, match=r'cannot install "thing=1".*cut off'):
        programs.install("thing=1", into=tmp_path)
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(lambda _: programs.install("thing=1", into=tmp_path), range(4)))
    assert folder.is_dir()
    assert len(attempts) == 2
