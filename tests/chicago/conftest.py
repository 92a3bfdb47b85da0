import shutil

import pytest
from chicago.experiment import Experiment
from support import run

from coolerdiff import chicago


@pytest.fixture(scope="session")
def experiment():
    return Experiment()


@pytest.fixture(scope="session")
def study(experiment, tmp_path_factory):
    """A folder with two replicates, their design and settings, and their result in ``run``."""
    folder = tmp_path_factory.mktemp("capture")
    run("chicago", "call", *experiment.write(folder), "-o", folder / "run")
    return folder


@pytest.fixture
def inputs(study, tmp_path, monkeypatch):
    """The current folder holds a copy of the study's inputs. Returns how to call them."""
    shutil.copytree(study, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("run"))
    monkeypatch.chdir(tmp_path)
    options = ["--design", "design", "--settings", "settings", "-o", "run"]
    return ["chicago", "call", "rep1.chinput", "rep2.chinput", *options]


@pytest.fixture(scope="session")
def audit(study, tmp_path_factory):
    return chicago.audit(study / "run", tmp_path_factory.mktemp("audit"), simulations=100)
