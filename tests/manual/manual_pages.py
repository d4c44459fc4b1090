"""The README and the pages of docs/, taken apart."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


@dataclass
class Command:
    line: str  # Without its prompt and comment.
    status: int = 0
    output: list[str] = field(default_factory=list)  # The lines that the page shows.


@dataclass
class Block:
    language: str
    text: str

    @property
    def file(self) -> str | None:
        """The name in a first line such as `# add.py` or `# added to matmul.toml`."""
        match = re.match(r"(?:#|//) (?:added to )?(\w+\.\w+)\n", self.text)
        return match[1] if match else None

    @property
    def is_addition(self) -> bool:
        return self.text.startswith("# added to ")

    @property
    def commands(self) -> list[Command]:
        is_transcript = self.language == "console" or self.text.startswith("$ ")
        if not is_transcript and self.language != "sh":
            return []
        commands = []
        for text in self.text.splitlines():
            if is_transcript and not text.startswith("$ "):
                commands[-1].output.append(text)
                continue
            line, _, comment = text.removeprefix("$ ").partition(" # ")
            status = re.fullmatch(r"exits with (\d)", comment)
            commands.append(Command(line.strip(), int(status[1]) if status else 0))
        return commands


@dataclass
class Page:
    path: Path

    def __str__(self) -> str:
        return self.path.name

    @property
    def text(self) -> str:
        return self.path.read_text()

    @property
    def prose(self) -> str:
        return FENCED.sub("", self.text)

    @property
    def blocks(self) -> list[Block]:
        return [Block(*parts) for parts in FENCED.findall(self.text)]

    @property
    def code_spans(self) -> list[str]:
        return [" ".join(span.replace("\\|", "|").split()) for span in re.findall(r"`([^`]+)`", self.prose)]


README = Page(ROOT / "README.md")
PAGES = [README, *map(Page, sorted((ROOT / "docs").glob("*.md")))]
