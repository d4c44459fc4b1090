"""Picks parts out of a JSON report."""

from typing import Any

Json = dict[str, Any]


def codes(report: Json, severity: str | None = None) -> list[str]:
    return [each["code"] for each in report["diagnostics"] if severity in (None, each["severity"])]


def stage_lines(report: Json, stage: str) -> list[Json]:
    return next(each["lines"] for each in report["stages"] if each["name"] == stage)


def stage_text(report: Json, stage: str) -> str:
    return "\n".join(line["text"] for line in stage_lines(report, stage))
