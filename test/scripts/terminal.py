"""Drives sfjit-repl on a real pseudo-terminal."""
import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import time
from pathlib import Path

BUILD = Path(os.environ.get("SFJIT_BUILD", "build")).resolve()
CURSOR_STEP = re.compile(r"\r\x1b\[\d+G")  # how libedit draws a space at the end of a line
PATIENCE = 120


class Terminal:
    def __init__(self, folder, **environment):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.chdir(folder)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            inherited = {key: value for key, value in os.environ.items()
                         if key not in ("NO_COLOR", "VISUAL", "EDITRC")}
            os.execve(BUILD / "bin/sfjit-repl", ["sfjit-repl"],
                      {**inherited, "TERM": "xterm", "HOME": str(folder), "XDG_STATE_HOME": "",
                       "SFJIT_CACHE_DIR": f"{folder}/cache", **environment})
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", 50, 80, 0, 0))
        self.unread = ""
        self.expect(">>> ")

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, pattern):
        """All the output up to the end of the pattern's first match."""
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self.unread)):
            ready = select.select([self.fd], [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"expected {pattern!r}, but the terminal shows {self.unread!r}"
            self.unread += os.read(self.fd, 65536).decode(errors="replace")
            self.unread = CURSOR_STEP.sub(" ", self.unread)
        seen, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return seen.replace("\r", "")

    def wait_for_keys(self):
        """Waits until the line editor has the terminal, as it has when a person sees a prompt."""
        while termios.tcgetattr(self.fd)[3] & termios.ICANON:
            time.sleep(0.002)
        time.sleep(0.01)

    def enter(self, line):
        """Types a line. Gives what it printed, and the prompt that follows."""
        self.wait_for_keys()
        self.type(line + "\r")
        seen = self.expect(r"\n(>>>|\.\.\.) +\Z").rstrip(" ") + " "
        return seen[seen.index("\n") + 1:-4], seen[-4:]

    def close(self):
        """Ends the input, and gives the exit status."""
        self.wait_for_keys()
        self.type("\x04")
        return self.wait()

    def wait(self):
        status = os.waitpid(self.pid, 0)[1]
        os.close(self.fd)
        return os.waitstatus_to_exitcode(status)
