"""What users install: the wheel, a git URL, and the image's pinned list."""

import shutil
import sys
import sysconfig
import zipfile
from configparser import ConfigParser
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.servers.support import ROOT
from tests.ship.support import UV, best_links, demo, paste, run

PACKAGES = ["kb", "recommender"]


@pytest.fixture(scope="module")
def pins():
    lines = (ROOT / "deploy/requirements.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    return {canonicalize_name(name): version for name, version in pairs}


def test_every_imported_package_is_pinned_for_the_image(pins):
    graph = grimp.build_graph(*PACKAGES, include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules}
    providers = packages_distributions()
    missing = {
        name
        for name in imported - sys.stdlib_module_names - set(PACKAGES)
        if not pins.keys() & map(canonicalize_name, providers.get(name, []))
    }
    assert not missing, "add these to setup.cfg, then run `make pins`"


def test_every_stated_dependency_is_pinned_for_the_image(pins):
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    stated = setup["options"]["install_requires"] + setup["options.extras_require"]["cluster"]
    for wanted in map(Requirement, filter(None, stated.splitlines())):
        pinned = pins.get(canonicalize_name(wanted.name))
        assert pinned and pinned in wanted.specifier, f"{wanted} is not pinned: run `make pins`"
    assert not [name for name in pins if name.startswith(("nvidia", "cuda", "triton"))]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the package's files, since building writes beside them."""
    folder = tmp_path_factory.mktemp("source")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["setup.cfg", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-C", folder]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "Test")
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    """Built from the source distribution, so that it too must be complete."""
    run(UV, "build", "--python", sys.executable, "--no-build-isolation", source)
    return next(source.glob("dist/*.whl"))


def test_the_wheel_holds_every_file_of_the_packages(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == set(run("git", "-C", source, "ls-files", *PACKAGES).split())


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_outside_the_checkout(origin, source, wheel, tmp_path):
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    # Lends the dependencies, but not the checkout: .pth files are not read recursively.
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    what = {"wheel": wheel, "git": f"git+{source.as_uri()}"}[origin]
    install = [UV, "pip", "install", "--python", python, "--no-cache", "--no-build-isolation"]
    run(*install, "--no-deps", what)

    where = "import kb, recommender; print(kb.__file__, recommender.__file__, sep='\\n')"
    for file in run(python, "-c", where, cwd=tmp_path).splitlines():
        assert Path(file).is_relative_to(packages)
    with demo([python.with_name("linkwright")], tmp_path) as (_, (_, train, _, link)):
        assert paste(train) == "204\n"
        assert best_links(paste(link))["Curatour"].endswith("hooke")
