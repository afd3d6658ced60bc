"""Builds the plugin, and pins its hash in the manifest. It needs Go 1.21 or later on PATH."""

import os
import re
import subprocess
from hashlib import sha256
from pathlib import Path

folder = Path(__file__).parent
subprocess.run(
    ["go", "build", "-trimpath", "-buildvcs=false", "-o", "style.wasm"],
    cwd=folder,
    env=os.environ | {"GOOS": "wasip1", "GOARCH": "wasm"},
    check=True,
)
pin = sha256((folder / "style.wasm").read_bytes()).hexdigest()
manifest = folder / "evalsi-plugin.yaml"
manifest.write_text(re.sub(r"sha256: \w+", f"sha256: {pin}", manifest.read_text()))
