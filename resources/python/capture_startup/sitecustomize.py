"""Every Python that `tilescope capture` starts finds this first, and hands on to the sitecustomize that it hides.

Pythons too old for the rest read it too, so it keeps to their syntax.
"""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]

if sys.hexversion >= 0x03080000 and "TILESCOPE_CAPTURE_JOURNAL" in os.environ:
    # The program must not find the package's neighbours on its path.
    sys.path.insert(0, os.path.dirname(FOLDER))
    try:
        from tilescope_capture import startup
    finally:
        del sys.path[0]
    startup.start()

ours = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", ours)
