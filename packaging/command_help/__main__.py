"""usage: python -m command_help PROGRAM VERSION FOLDER"""

import json
import subprocess
import sys
from pathlib import Path

from . import completion
from .man_page import man_page
from .table import read_command

program, version, folder = sys.argv[1:]
root = read_command(json.loads(subprocess.check_output([program, "command-table"])))
files = {
    "tilescope.1": man_page(root, version),
    "tilescope.bash": completion.for_bash(root),
    "_tilescope": completion.for_zsh(root),
    "tilescope.fish": completion.for_fish(root),
}
Path(folder).mkdir(parents=True, exist_ok=True)
for name, text in files.items():
    Path(folder, name).write_text(text, encoding="utf-8")
