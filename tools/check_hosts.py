"""Install the pack beside onnxruntime-gpu and an OpenCV, in scratch environments, and see that both survive.

    python -m tools.check_hosts [--hosts "opencv-python numpy<2" ...] [--requirements FILE]

It downloads about 1 GB. torch is borrowed, read-only, from the environment that runs it.
"""

import argparse
import json
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

PACK = Path(__file__).parents[1]
HOSTS = ("opencv-python", "opencv-contrib-python", "opencv-python<4.12 numpy<2")
BORROWED = ("torch", "torch-*", "torchgen", "functorch", "nvidia*", "triton*", "cuda*")
MAY_CHANGE = ("cv2", "cv2's windows")  # Every OpenCV build overwrites the others; docs/models.md has the remedy.
PROBE = """
import json, re, cv2, numpy, onnxruntime
print(json.dumps({
    "ONNX Runtime's providers": onnxruntime.get_available_providers(),
    "ONNX Runtime": onnxruntime.__version__,
    "numpy": numpy.__version__,
    "cv2": cv2.__version__,
    "cv2 resizes": cv2.resize(numpy.zeros((4, 4), "uint8"), (2, 2)).shape == (2, 2),
    "cv2's contrib modules": hasattr(getattr(cv2, "ximgproc", None), "guidedFilter"),
    "cv2's windows": re.search(r"GUI: *(.*)", cv2.getBuildInformation())[1],
}))
"""


def scratch_python(folder: Path) -> str:
    """A new environment that sees this one's torch from outside, where pip will not uninstall it."""
    builder, borrowed = venv.EnvBuilder(with_pip=True), folder / "borrowed"
    builder.create(folder)
    borrowed.mkdir()
    for pattern in BORROWED:
        for entry in Path(sysconfig.get_path("purelib")).glob(pattern):
            (borrowed / entry.name).symlink_to(entry)
    Path(sysconfig.get_path("purelib", "venv", {"base": folder}), "borrowed.pth").write_text(str(borrowed))
    return str(builder.ensure_directories(folder).env_exe)


def changes(host: str, requirements: Path) -> dict[str, tuple[object, object]]:
    with tempfile.TemporaryDirectory() as folder:
        python = scratch_python(Path(folder))

        pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*pip, "onnxruntime-gpu", *host.split()], check=True)
        before = json.loads(subprocess.check_output([python, "-c", PROBE]))
        subprocess.run([*pip, "--requirement", str(requirements)], check=True)
        after = json.loads(subprocess.check_output([python, "-c", PROBE]))
    assert "CUDAExecutionProvider" in str(before), "the scratch environment did not get a GPU build"
    return {key: (before[key], after[key]) for key in before if before[key] != after[key]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hosts", nargs="+", default=HOSTS, help="what each environment has beforehand")
    parser.add_argument("--requirements", type=Path, default=PACK / "requirements.txt")
    options, status = parser.parse_args(), 0
    for host in options.hosts:
        changed = changes(host, options.requirements)
        broken = any(key not in MAY_CHANGE and after is not True for key, (_, after) in changed.items())
        words = "; ".join(f"{key} went from {before} to {after}" for key, (before, after) in changed.items())
        print(f"{'BROKEN' if broken else 'works'}: onnxruntime-gpu {host}: {words or 'unchanged'}", flush=True)
        status |= broken
    return status


if __name__ == "__main__":
    sys.exit(main())
