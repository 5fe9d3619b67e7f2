"""Writes the type stubs during a build, where neither NumPy nor the package can be imported yet.

Usage: write_stubs.py PROGRAM FOLDER
"""

import importlib
import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType

package = sys.modules["plenor"] = ModuleType("plenor")
package.__path__ = [str(Path(__file__).with_name("plenor"))]
listing = json.loads(subprocess.check_output([sys.argv[1], "list", "--json"]))
importlib.import_module("plenor.stubs").write(listing["operations"], Path(sys.argv[2]))
