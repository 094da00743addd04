"""The package as a whole: its modules, and its source distribution."""
import ast
import graphlib
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_no_import_goes_in_a_circle():
    imports = {path.stem: {node.module for node in ast.walk(ast.parse(path.read_text()))
                           if isinstance(node, ast.ImportFrom) and node.level and node.module}
               for path in (ROOT / "python/sfjit").glob("*.py")}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order[-1] == "__init__"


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
