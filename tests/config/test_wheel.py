"""The wheel, built from a checkout with litter in it and installed where the checkout cannot be imported."""

import shutil
import sys
import sysconfig
import time
import venv
import zipfile
from pathlib import Path

import pytest

from monitor.export.assets import write_assets
from tests.config.programs import ROOT, run
from tests.config.streams import HOUR, add_binary

SHIPPED_FOLDERS = ("aucmon", "monitor", "migrations", "config/prometheus/rules", "config/grafana/dashboards")
LITTER = (".env", "aucmon.db")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout") / "aucmon"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache"))
    for folder in SHIPPED_FOLDERS:
        for name in LITTER:
            (checkout / folder / name).write_text("private")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=checkout)
    return next((checkout / "dist").glob("*.whl"))


@pytest.fixture(scope="module")
def aucmon(wheel, tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    venv.create(home, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-index", "--no-deps", wheel)
    # Lends the dependencies, so that no index is needed. A folder lent this way does not bring its editable installs.
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin/aucmon"


def test_it_holds_its_two_packages_and_nothing_that_git_ignores(wheel):
    with zipfile.ZipFile(wheel) as archive:
        paths = [Path(name) for name in archive.namelist() if ".dist-info/" not in name]
    assert {path.parts[0] for path in paths} == {"aucmon", "monitor"}
    assert Path("aucmon/py.typed") in paths
    assert [path for path in paths if path.name in LITTER or path.suffix == ".pyc"] == []


def test_it_creates_a_state_and_measures_a_model(aucmon, tmp_path):
    add_binary(tmp_path / "source.db", time.time() - HOUR, time.time(), 1000, auc=0.85)
    (tmp_path / "aucmon.yaml").write_text("models: {fraud: {source: {url: 'sqlite:///source.db', table: fraud}}}")
    metrics = run(aucmon, "run", "-c", "aucmon.yaml", "--once", cwd=tmp_path)
    day = next(line for line in metrics.splitlines() if line.startswith("aucmon_roc_auc{") and '"1d"' in line)
    assert float(day.split()[-1]) == pytest.approx(0.85, abs=0.04)


def test_it_writes_the_same_assets_as_the_checkout(aucmon, tmp_path):
    run(aucmon, "assets", "installed", cwd=tmp_path)
    expected = write_assets(tmp_path / "checkout")
    assert expected
    for path in expected:
        assert (tmp_path / "installed" / path.relative_to(tmp_path / "checkout")).read_text() == path.read_text()
