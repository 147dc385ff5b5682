"""Run once, after requirements.txt, as ComfyUI-Manager does. It adds OpenCV, unless that would overwrite the host's."""

import importlib.util
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__" and importlib.util.find_spec("cv2") is None:
    uv = importlib.util.find_spec("pip") is None  # An environment that uv made has no pip.
    pip = ["uv", "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
    sys.exit(subprocess.call([*pip, "-r", str(Path(__file__).with_name("requirements-opencv.txt"))]))
