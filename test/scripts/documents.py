"""Runs the code in Markdown files, in order, in a scratch folder for each file.

usage: documents.py [--update] FILE_OR_FOLDER...

  ```pycon    is typed into one sfjit-repl, and must print what the block shows
  ```pycon cpython  is typed into Python, with the package at hand
  ```console  has shell commands after '$ ', which must succeed, and print what is shown, if any
  ```python   is loaded; if its first line is '# NAME.sfk', later blocks find it under that name,
              and with '# NAME.py' it is left for them to run
  ```sfir     is parsed, and ```json is replayed as a reproducer if it is one
  ```cpp, ```c  is compiled against the library and run, or with '// NAME.c' left for later blocks

Times and cache outcomes may differ, and a line of '...' stands for any lines. With --update, the
REPL transcripts are rewritten to show what really happens.
"""
import contextlib
import doctest
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from terminal import BUILD, Terminal

ROOT = Path(__file__).resolve().parents[2]
PATH = f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
CLEAR_LINE = "\x15"  # of the indentation that the REPL offers
BLOCK = re.compile(r"^```([\w ]+)\n(.*?)^```$", re.S | re.M)
VARYING = re.compile(r"compiled in [\d.]+ m?s|(memory|disk) cache hit|cache: \w+|\d+ runs?\b"
                     r"|\b[\d.]+ [num]?s\b| +\d+%(?= \|)|/\S*sfjit-\w{6}\.sfk")


def matches(shown, actual):
    def steady(text):
        return "".join(VARYING.sub("*", line).rstrip() + "\n" for line in text.splitlines())

    lines = steady(shown).splitlines()
    pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in lines)
    return re.fullmatch(pattern, steady(actual))


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return bool(matches(want.replace("<BLANKLINE>", ""), got))


class Document:
    def __init__(self, folder, update):
        self.folder, self.update, self.repl = Path(folder), update, None
        self.variables = {}
        for name in ("examples", "test"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(BUILD)

    def shell(self, command):
        done = subprocess.run(command, shell=True, cwd=self.folder, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              env={**os.environ, "PATH": PATH})
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        return done.stdout

    def pycon(self, text):
        editor = f"{sys.executable} {ROOT}/test/scripts/editor.py"
        self.repl = self.repl or Terminal(self.folder, NO_COLOR="1", EDITOR=editor)
        # A bare '...' is an empty line inside a block, and elsewhere it leaves output out.
        lines, prompt, result = text.splitlines(True), ">>> ", ""
        while lines:
            typed = lines.pop(0)
            assert typed.startswith(prompt.strip()), f"the prompt is {prompt!r} before {typed!r}"
            actual, prompt = self.repl.enter(CLEAR_LINE + typed[4:].rstrip("\n"))
            shown = ""
            while lines and prompt == ">>> " and not lines[0].startswith(">>>"):
                shown += lines.pop(0)
            if not matches(shown, actual):
                assert self.update, f"{typed}should print\n{shown}but prints\n{actual}"
                shown = "".join(line.rstrip() + "\n" for line in actual.splitlines())
            result += typed + shown
        return result

    def pycon_cpython(self, text):
        test = doctest.DocTestParser().get_doctest(text, self.variables, "prompt", None, 0)
        failures = []
        with contextlib.chdir(self.folder):
            doctest.DocTestRunner(Checker()).run(test, out=failures.append, clear_globs=False)
        assert not failures, "".join(failures)
        self.variables = test.globs

    def console(self, text):
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
            actual = self.shell(command)
            assert not shown or matches(shown, actual), f"{command} prints\n{actual}"

    def python(self, text):
        name = re.match(r"# (\w+\.(sfk|py))\n", text)
        path = self.folder / (name[1] if name else "block.sfk")
        path.write_text(text)
        if path.suffix == ".sfk":
            self.shell(f"sfjit-repl {path}")

    def sfir(self, text):
        (self.folder / "block.sfir").write_text(text)
        output = self.shell("sfjit run block.sfir --grid 1 || true")
        assert "is missing its argument" in output, output

    def json(self, text):
        if "sfjit-fuzz reproducer" in text:
            (self.folder / "block.json").write_text(text)
            self.shell("sfjit-fuzz --replay block.json")

    def compile_and_run(self, compiler, name, text):
        (self.folder / name).write_text(text)
        self.shell(f"{compiler} -Wall -Werror {name} -I{ROOT}/include -L{BUILD}/lib -lsfjit "
                   f"-Wl,-rpath,{BUILD}/lib -o block && ./block")

    def cpp(self, text):
        self.compile_and_run("c++ -std=c++20", "block.cpp", text)

    def c(self, text):
        if name := re.match(r"// (\w+\.c)\n", text):
            (self.folder / name[1]).write_text(text)
        else:
            self.compile_and_run("cc -std=c99 -pedantic", "block.c", text)

    def run_block(self, match):
        language, text = match.groups()
        if language.split()[0] in ("pycon", "console", "python", "sfir", "json", "cpp", "c"):
            text = getattr(self, language.replace(" ", "_"))(text) or text
        return f"```{language}\n{text}```"


def check(path, update):
    text = path.read_text()
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", text))
    for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
        assert (path.parent / target).exists(), f"the link to {target} is broken"
    with tempfile.TemporaryDirectory() as folder:
        document = Document(folder, update)
        result = BLOCK.sub(document.run_block, text)
        assert not document.repl or document.repl.close() == 0
    if update:
        path.write_text(result)


def main(*words):
    places = [Path(word) for word in words if word != "--update"]
    paths = [path for place in places for path in sorted(place.rglob("*.md")) or [place]]
    failed = 0
    for path in paths:
        try:
            check(path, "--update" in words)
        except AssertionError as error:
            print(f"FAIL {path}: {error}")
            failed += 1
    print(f"{len(paths) - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
