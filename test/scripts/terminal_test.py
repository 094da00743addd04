"""What only a terminal shows: history, completion, paste, colour and Ctrl-C."""
import os
import tempfile
import time
import unittest

from terminal import Terminal

UP, TAB, BACKSPACE, CTRL_C, CTRL_D = "\x1b[A", "\t", "\x7f", "\x03", "\x04"
# Seconds for a statement to get under way, before Ctrl-C.
HEAD_START = 3 if os.environ.get("SFJIT_EMULATOR") else 0.15


class TerminalTest(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.repl = Terminal(self.folder, NO_COLOR="1")

    def tearDown(self):
        self.assertEqual(self.repl.close(), 0)

    def output(self, line):
        return self.repl.enter(line)[0]

    def interrupt(self, keys):
        self.repl.wait_for_keys()
        self.repl.type(keys)
        time.sleep(HEAD_START)
        self.repl.type(CTRL_C)
        return self.repl.expect(r"\n>>> \Z")

    def test_history_outlasts_the_session(self):
        self.assertEqual(self.output("6 * 7"), "42\n")
        self.assertEqual(self.output(UP + " + 1"), "43\n")
        self.repl.close()
        self.repl = Terminal(self.folder)
        self.assertEqual(self.output(UP + UP), "42\n")

    def test_two_sessions_share_their_history(self):
        other = Terminal(self.folder)
        self.output("1 + 1")
        other.enter("2 + 2")
        self.output("3 + 3")
        other.close()
        self.repl.close()
        self.repl = Terminal(self.folder)
        self.assertEqual(self.output(UP * 3), "2\n")
        self.assertEqual(self.output(UP * 3), "4\n")

    def test_history_leaves_a_device_alone(self):
        # A pseudo-terminal stands in for /dev/null, so that a failure harms nothing.
        master, device = os.openpty()
        os.fchmod(device, 0o666)
        other = Terminal(self.folder, SFJIT_HISTORY=os.ttyname(device))
        other.enter("1")
        self.assertEqual(other.close(), 0)
        self.assertEqual(os.fstat(device).st_mode & 0o777, 0o666)
        os.close(device)
        os.close(master)

    def test_a_colon_indents_the_next_line(self):
        for line in ("for k in (1, 2):", "if k > 1:", "print('deep')", BACKSPACE + "print(k)"):
            self.assertEqual(self.repl.enter(line), ("", "... "))
        self.assertEqual(self.repl.enter(""), ("1\ndeep\n2\n", ">>> "))

    def test_completion(self):
        self.output("samples = sf.lins" + TAB + "(0, 0.5, 3)")
        self.assertEqual(self.output("sam" + TAB + ".cod" + TAB), "[0, 8192, 16384]\n")
        self.assertEqual(self.output(":back" + TAB), "backend: jit\n")
        self.assertRegex(self.output("sf.m" + TAB + "in"), r"sf\.max +sf\.maximum +sf\.min ")

    def test_a_paste_may_hold_empty_lines_and_tabs(self):
        self.repl.wait_for_keys()
        self.repl.type("@sf.jit\rdef f(x):\r\tv = x[0]\r\r\tx[0] = v + 0.25\r\r"
                       "x = sf.alloc(1)\rf[1](x)\rx\r")
        self.assertNotIn("Error", self.repl.expect(r"\[0\.25\]\r\n>>> "))

    def test_a_typed_block_ends_at_an_empty_line(self):
        self.assertEqual(self.repl.enter("for k in (1,"), ("", "... "))
        self.assertEqual(self.repl.enter("2):"), ("", "... "))
        self.assertEqual(self.repl.enter(TAB + "print(k)"), ("", "... "))
        self.assertEqual(self.repl.enter(""), ("1\n2\n", ">>> "))

    def test_ctrl_d_ends_a_block_and_not_the_session(self):
        self.repl.enter("if 1: print('ran')")
        self.repl.wait_for_keys()
        self.repl.type(CTRL_D)
        self.repl.expect(r"ran\r\n>>> ")

    def test_ctrl_c_returns_to_the_prompt(self):
        for line in ("@sf.jit", "def spin(n): sf.fori_loop(0, n, lambda t, v: v * v, 0.5)", "",
                     "@sf.jit", "def runaway():", " while True: pass", "", "spin[1](1)"):
            self.repl.enter(line)
        self.assertNotIn("Error", self.interrupt("def half_typed(:"))
        self.assertIn("Interrupted", self.interrupt("runaway[1]()\r"))
        for backend in ("interp", "jit"):
            self.repl.enter(":backend " + backend)
            self.assertIn("launch was cancelled", self.interrupt("spin[1](10**12)\r"))
        self.assertIn("spin: ok", self.output("spin[1](1)"))

    def test_slow_reports_show_their_progress_until_ctrl_c(self):
        for line in ("@sf.jit", "def spin(n): sf.fori_loop(0, n, lambda t, v: v * v, 0.5)", ""):
            self.repl.enter(line)
        for command, label in ((":accuracy", "measuring"), (":prove", "proving")):
            self.repl.wait_for_keys()
            self.repl.type(command + " spin[1](10**15)\r")
            self.repl.expect(label + ": 0%")
            self.repl.type(CTRL_C)
            self.assertIn("\x1b[KInterrupted", self.repl.expect(r"\n>>> \Z"))

    def test_ctrl_c_leaves_a_compile(self):
        for line in ("@sf.jit", "def long(x):", "i = sf.arange(0, 250)",
                     "for k in range(9000): x[i] = sf.fma(x[i + k * k % 97], 0.5, x[i])", ""):
            self.repl.enter(line)
        self.output(":ir long[1](sf.alloc(400))")
        for line in ("long[1](sf.alloc(400))", ":asm long"):
            self.assertIn("the compile was cancelled", self.interrupt(line + "\r"))

    def test_colour_unless_no_color(self):
        self.assertNotIn("\x1b[31m", self.output("oops"))
        self.repl.close()
        self.repl = Terminal(self.folder)
        self.assertIn("\x1b[31mSFCompileError", self.output("oops"))


if __name__ == "__main__":
    unittest.main()
