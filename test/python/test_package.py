"""The package as a whole: its modules, and its source distribution."""
import ast
import graphlib
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_no_import_goes_in_a_circle():
    def imported_by(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                yield from [base / each.name for each in node.names] if base.is_dir() else [base]

    package = ROOT / "python/sfjit"
    imports = {path.with_suffix(""): set(imported_by(path)) for path in package.rglob("*.py")}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order[-1] == package / "__init__"


def test_an_sdist_builds_from_an_unpacked_sdist(tmp_path):
    tree, listings = ROOT, []
    for folder in tmp_path / "first", tmp_path / "second":
        folder.mkdir()
        program = f"import build_backend; build_backend.build_sdist({str(folder)!r})"
        subprocess.run([sys.executable, "-c", program], cwd=tree / "python", check=True)
        with tarfile.open(*folder.iterdir()) as archive:
            listings.append(sorted(archive.getnames()))
            archive.extractall(folder)
        tree = folder / Path(listings[0][0]).parts[0]
    assert listings[0] == listings[1]
    assert all((tree / name).exists() for name in ("PKG-INFO", "CMakeLists.txt", "jit/jit.hpp"))
