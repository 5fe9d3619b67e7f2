import subprocess
from pathlib import Path

Path("demo").mkdir()
subprocess.run(["plenor", "cpi.simulate", "--frames", "64", "-o", "demo/frames"], check=True)
