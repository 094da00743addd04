"""Builds the wheel with CMake, as PEP 517 asks.

Debian 12 has no backend for CMake projects. With this one, `pip install` needs only what
`tools/dev` installs, and no index. The setting `build-dir` names a configured build to pack.
"""
import base64
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = re.findall(r"^  VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(), re.M)[0]
STEM = f"{PROJECT['name']}-{VERSION}"
PYTHON = f"cp{sysconfig.get_config_var('py_version_nodot')}"
TAG = f"{PYTHON}-{PYTHON}{sys.abiflags}-{sysconfig.get_platform().replace('-', '_')}"

Settings = dict[str, str] | None


def metadata() -> str:
    fields = ["Metadata-Version: 2.2", f"Name: {PROJECT['name']}", f"Version: {VERSION}",
              f"Summary: {PROJECT['description']}",
              f"Requires-Python: {PROJECT['requires-python']}",
              *(f"Requires-Dist: {each}" for each in PROJECT["dependencies"]),
              "Description-Content-Type: text/markdown"]
    return "\n".join([*fields, "", (ROOT / PROJECT["readme"]).read_text("utf-8")])


def cmake(*words: str | Path) -> None:
    try:
        subprocess.run(["cmake", *words], cwd=ROOT, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\nsfjit is built with CMake, Ninja, and LLVM and Clang 22. On Debian 12, "
                 "`tools/dev packages` in a checkout installs all that it needs.")


def prepare_metadata_for_build_wheel(metadata_directory: str,
                                     config_settings: Settings = None) -> str:
    folder = Path(metadata_directory) / f"{STEM}.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(metadata(), "utf-8")
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: sfjit\nRoot-Is-Purelib: false\nTag: {TAG}\n")
    return folder.name


def pack(folder: Path, wheel: Path) -> None:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    # A wheel holds no links, so a library goes in under the name of its link alone.
    linked = {path.resolve() for path in files if path.is_symlink()}
    record, listing = f"{STEM}.dist-info/RECORD", ""
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files:
            if path not in linked:
                name, data = path.relative_to(folder), path.read_bytes()
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
                listing += f"{name},sha256={digest.decode()},{len(data)}\n"
                archive.write(path, name)
        archive.writestr(record, f"{listing}{record},,\n")


def build_wheel(wheel_directory: str, config_settings: Settings = None,
                metadata_directory: str | None = None) -> str:
    build = (config_settings or {}).get("build-dir")
    if not build:
        build = "build-wheel"
        # The folder may have been configured for another Python, which CMake would remember.
        cmake("--preset", "wheel", "-U_Python*", f"-DPython_EXECUTABLE={sys.executable}")
        cmake("--build", build, "--target", "sfjit_python", f"-j{len(os.sched_getaffinity(0))}")
    wheel = Path(wheel_directory) / f"{STEM}-{TAG}.whl"
    with tempfile.TemporaryDirectory() as folder:
        cmake("--install", build, "--component", "python", "--strip", "--prefix", folder)
        prepare_metadata_for_build_wheel(folder)
        pack(Path(folder).resolve(), wheel)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """Of what is committed."""
    archive = Path(sdist_directory).resolve() / f"{STEM}.tar.gz"
    subprocess.run(["git", "archive", f"--prefix={STEM}/", f"--output={archive}",
                    f"--add-virtual-file={STEM}/PKG-INFO:{metadata()}", "HEAD"],
                   cwd=ROOT, check=True)
    return archive.name
