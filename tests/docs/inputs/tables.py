import json
from pathlib import Path

Path("faces.json").write_text(json.dumps([{"image": "crew.jpg", "x": 176, "score": 21.5}]))
