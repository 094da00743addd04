"""Builds the wheel with CMake, as PEP 517 asks.

Debian 12 has no backend for CMake projects. With this one, `pip install` needs only what
`tools/dev` installs, and no index. The setting `build-dir` names a configured build to pack.
"""
import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = re.findall(r"^  VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(), re.M)[0]
STEM = f"{PROJECT['name']}-{VERSION}"
PYTHON = f"cp{sysconfig.get_config_var('py_version_nodot')}"
TAG = f"{PYTHON}-{PYTHON}{sys.abiflags}-{sysconfig.get_platform().replace('-', '_')}"
SOURCES = (".clang-format", ".clang-tidy", "CMakeLists.txt", "CMakePresets.json", "pyproject.toml",
           "CHANGELOG.md", "README.md", "cmake", "docs", "examples", "files", "include", "jit",
           "python", "runtime", "src", "test", "tools")

Settings = dict[str, str] | None


def metadata() -> str:
    fields = ["Metadata-Version: 2.2", f"Name: {PROJECT['name']}", f"Version: {VERSION}",
              f"Summary: {PROJECT['description']}",
              f"Requires-Python: {PROJECT['requires-python']}",
              *(f"Requires-Dist: {each}" for each in PROJECT["dependencies"]),
              *(line for extra, needs in PROJECT["optional-dependencies"].items()
                for line in [f"Provides-Extra: {extra}",
                             *(f'Requires-Dist: {each}; extra == "{extra}"' for each in needs)]),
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
    (folder / "entry_points.txt").write_text("[console_scripts]\n" + "".join(
        f"{name} = {function}\n" for name, function in PROJECT["scripts"].items()))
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


def build(config_settings: Settings) -> Path:
    if folder := (config_settings or {}).get("build-dir"):
        return ROOT / folder
    # The folder may have been configured for another Python, which CMake would remember.
    cmake("--preset", "wheel", "-U_Python*", f"-DPython_EXECUTABLE={sys.executable}")
    cmake("--build", "build-wheel", "--target", "sfjit_python", f"-j{len(os.sched_getaffinity(0))}")
    return ROOT / "build-wheel"


def make_wheel(wheel_directory: str, fill: Callable[[Path], object]) -> str:
    wheel = Path(wheel_directory) / f"{STEM}-{TAG}.whl"
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder))
        prepare_metadata_for_build_wheel(folder)
        pack(Path(folder).resolve(), wheel)
    return wheel.name


def build_wheel(wheel_directory: str, config_settings: Settings = None,
                metadata_directory: str | None = None) -> str:
    built = build(config_settings)
    return make_wheel(wheel_directory, lambda folder: cmake(
        "--install", built, "--component", "python", "--strip", "--prefix", folder))


def build_editable(wheel_directory: str, config_settings: Settings = None,
                   metadata_directory: str | None = None) -> str:
    """It leads to the package in the build folder, whose modules are links to the sources."""
    package = build(config_settings) / "python"
    return make_wheel(wheel_directory,
                      lambda folder: (folder / "sfjit.pth").write_text(f"{package}\n", "utf-8"))


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """It needs no git, and so works in an unpacked sdist too."""
    def without_caches(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if Path(entry.name).name in ("__pycache__", ".mypy_cache") else entry

    archive = Path(sdist_directory) / f"{STEM}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        for name in SOURCES:
            tar.add(ROOT / name, f"{STEM}/{name}", filter=without_caches)
        text, info = metadata().encode(), tarfile.TarInfo(f"{STEM}/PKG-INFO")
        info.size, info.mtime = len(text), int((ROOT / "pyproject.toml").stat().st_mtime)
        tar.addfile(info, io.BytesIO(text))
    return archive.name
