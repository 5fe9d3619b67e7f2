"""The `plenor` command of the Python package. It is apart so that it need not wait for NumPy."""

import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    package = find_spec("plenor")
    if package is None or package.origin is None:
        sys.exit("plenor: the package is not installed")
    program = os.path.join(os.path.dirname(package.origin), "_prefix", "bin", "plenor")
    if sys.platform == "win32":
        import subprocess

        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    # Python ignores it, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
