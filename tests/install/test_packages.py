"""The Debian package and the tarball."""

import json
import re

import pytest
from conftest import PROGRAM
from install_support import BUILD, run


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return folder


def require_complete(prefix):
    assert str(BUILD) not in run("ldd", prefix / "bin/plenor")
    assert run(prefix / "bin/plenor", "list", "--json") == run(PROGRAM, "list", "--json")
    devices = json.loads(run(prefix / "bin/plenor", "devices", "--json"))
    assert sum(device["usable"] for device in devices) >= 2


def test_the_tarball_works_where_it_is_unpacked(packages, tmp_path):
    run("tar", "-xf", *packages.glob("*.tar.gz"), "--strip-components=1", cwd=tmp_path)
    require_complete(tmp_path)


def test_the_deb_works_and_depends_on_the_owner_of_each_library_that_it_links(packages, tmp_path):
    (package,) = packages.glob("plenor_*.deb")
    run("dpkg-deb", "--extract", package, tmp_path)
    require_complete(tmp_path / "usr")

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes()[:4] == b"\x7fELF"]
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", *binaries)))
    depends = set(re.findall(r"[a-z][\w.+-]+", run("dpkg-deb", "--field", package, "Depends")))
    outside = needed - {path.name for path in files}
    assert any("tiff" in name for name in outside)
    assert not any("mpi" in name for name in outside)
    owners = run("dpkg", "--search", *(f"*/{name}" for name in outside)).splitlines()
    for name in outside:
        assert depends & {line.split(":")[0] for line in owners if line.endswith(name)}, name
