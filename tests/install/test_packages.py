"""The Debian package and the tarball."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM
from install_support import BUILD, run

# CPack starts two programs for each file, to find the binaries. The installed tree's tests cover
# these folders, which hold most files and no binary.
PRUNE = """
file(GLOB_RECURSE folders LIST_DIRECTORIES true "${CPACK_TEMPORARY_DIRECTORY}/*")
list(FILTER folders INCLUDE REGEX "/usr/(include|share|lib[^/]*/(cmake|pkgconfig))$")
if(folders)
  file(REMOVE_RECURSE ${folders})
endif()
"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    (folder / "prune.cmake").write_text(PRUNE)
    settings = [
        f"CPACK_PRE_BUILD_SCRIPTS={folder / 'prune.cmake'}",
        "CPACK_COMPONENTS_ALL=Unspecified",
        "CPACK_DEBIAN_COMPRESSION_TYPE=none",
    ]
    defines = [word for setting in settings for word in ("-D", setting)]
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, *defines)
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
    # Of alternatives, only some are installed.
    listing = ["dpkg-query", "--listfiles", *depends]
    owned = subprocess.run(listing, capture_output=True, text=True).stdout.split()
    assert outside <= {Path(path).name for path in owned}
