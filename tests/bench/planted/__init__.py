"""The parts of planted_mistakes.py."""
