import subprocess

subprocess.run(["plenor", "cpi.simulate", "--frames", "512", "-o", "frames"], check=True)
