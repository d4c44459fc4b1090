"""Settles, among all processes, which of them saves a launch, and keeps the capture within its limits."""

from __future__ import annotations

import collections
import enum
import fcntl

from tilescope_capture import journal

MOST_LAUNCHES = 5000


class Claim(enum.Enum):
    TAKEN = enum.auto()  # Another process has saved it.
    TOO_MANY_ALIKE = enum.auto()
    TOO_MANY = enum.auto()
    WITHOUT_TENSORS = enum.auto()
    GRANTED = enum.auto()


class Claims:
    def __init__(self) -> None:
        self.per_kernel = int(journal.SETTINGS["PER_KERNEL"])
        self.bytes_left = int(journal.SETTINGS["BYTES"])
        self._keys: set[str] = set()
        self._variants: collections.Counter[str] = collections.Counter()
        self._position = 0

    def claim(self, key: str, variant: str, size: int) -> Claim:
        with open(journal.SETTINGS["JOURNAL"], "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                file.seek(self._position)
                self._learn(file.read())
                return self._decide(key, variant, size)
            finally:
                # Closing would not do: a child that was forked meanwhile shares the lock.
                fcntl.flock(file, fcntl.LOCK_UN)

    def _learn(self, news: bytes) -> None:
        whole_lines = news[: news.rfind(b"\n") + 1]
        self._position += len(whole_lines)
        for line in whole_lines.decode().splitlines():
            if line.startswith("claim\t"):
                _, key, variant, size = line.split("\t")
                self._keys.add(key)
                self._variants[variant] += 1
                self.bytes_left -= int(size)

    def _decide(self, key: str, variant: str, size: int) -> Claim:
        if key in self._keys:
            return Claim.TAKEN
        if len(self._keys) >= MOST_LAUNCHES:
            return Claim.TOO_MANY
        if self._variants[variant] >= self.per_kernel:
            return Claim.TOO_MANY_ALIKE
        fits = size <= self.bytes_left
        journal.tell("claim", key, variant, size if fits else 0)
        return Claim.GRANTED if fits else Claim.WITHOUT_TENSORS
