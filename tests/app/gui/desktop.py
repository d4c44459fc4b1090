"""An X server of our own, and the real program's window on it, driven from outside."""

import os
import subprocess
import time


def wait_for(condition, what, seconds=120):
    """Returns the first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.005)
    return value


class Desktop:
    def __init__(self, home):
        self.home = home
        self.programs = []

    def __enter__(self):
        # Without -r, a key repeats if xdotool is held up between its press and its release.
        command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-r", "-screen", "0", "1920x1080x24"]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        display = ":" + self.server.stdout.readline().strip()
        self.environment = {
            **os.environ,
            "DISPLAY": display,
            "QT_QPA_PLATFORM": "xcb",
            "TILESCOPE_HOME": str(self.home),
        }
        return self

    def __exit__(self, *_):
        for program in self.programs:
            program.kill()
            program.wait()
        self.server.terminate()
        self.server.communicate()

    def xdotool(self, *words):
        done = subprocess.run(["xdotool", *words], env=self.environment, capture_output=True, text=True, check=False)
        return done.stdout.strip()

    def open(self, *command):
        """Starts a program, and gives its window the keyboard as soon as it is on the screen."""
        program = subprocess.Popen(command, env=self.environment)
        self.programs.append(program)
        search = ["search", "--all", "--onlyvisible", "--pid", str(program.pid), "--name", "Tilescope"]
        self.window = wait_for(lambda: self.xdotool(*search), "the window").split()[0]
        self.xdotool("windowfocus", self.window)
        return program

    def has_unsaved_edits(self):
        return "*" in self.xdotool("getwindowname", self.window)
