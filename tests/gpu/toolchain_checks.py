"""The second half of toolchains.py. A check returns a remark or raises Failed."""

import json
import re
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from program import ROOT, errors_of, require_gpu, tilescope
from toolchain_set import LAUNCHES, MATRICES

# Other checks share the GPU, so a launch may wait long for its turn.
ON_GPU = ["--device", "cuda", "--timeout", "30"]
COMMAND_SECONDS = 60
# The share of the time in which checks are started side by side. The rest is for timing, which needs the GPU alone.
PARALLEL_SHARE = 0.65
MOST_FAILURE_LINES = 14


class Failed(Exception):
    def __init__(self, message, report):
        errors = errors_of(report) + [error for one in report.get("variants", []) for error in errors_of(one)]
        super().__init__("; ".join([message, *errors]))
        self.report = report


def expect(holds, report, message):
    if not holds:
        raise Failed(message, report)


def command(*arguments):
    return tilescope(*arguments, seconds=COMMAND_SECONDS)


def passes(file, *options, reference=None):
    report = command("run", file, *ON_GPU, *options)
    verdict = report.get("verdict")
    nothing_to_compare = verdict == "unchecked" and report["reference"]["kind"] == "none"
    expect(verdict == "pass" or nothing_to_compare, report, f"verdict {verdict}")
    expect(report["device"].startswith("cuda") and report.get("time_us", 0) > 0, report, "it was not timed on a GPU")
    expect(reference in (None, report["reference"]["kind"]), report, f"the reference was {report['reference']['kind']}")
    used = "unchecked" if nothing_to_compare else f"{max(output['tolerance_used'] for output in report['outputs']):.0%}"
    return f"{used} {report['time_us']:.0f}us"


def is_refused(file, status, code):
    report = command("run", file, *ON_GPU)
    found = [one["message"] for one in report["diagnostics"] if one["code"] == code]
    expect(report["exit_status"] == status and found, report, f"exit status {report['exit_status']} and no {code}")
    return found[0]


def damaged_is_refused(saved, damage, status, code):
    """A check that cannot fail proves nothing, so a report is made wrong on purpose."""
    report = json.loads(saved.read_text())
    damage(report["abi"])
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(saved.parent, Path(scratch, "copy")), saved.name)
        copy.write_text(json.dumps(report))
        return is_refused(copy, status, code)


def halve_n(abi):
    next(parameter for parameter in abi if parameter["name"] == "n")["bits"] //= 2


def passes_against(toolchain, reference):
    with tempfile.TemporaryDirectory() as scratch:
        launch = Path(shutil.copytree(ROOT / "resources/examples/bench", Path(scratch, "bench")), "matmul.toml")
        launch.write_text(launch.read_text().split("[reference]")[0] + f'[reference]\ntoolchain = "{reference}"\n')
        return passes(launch, "--toolchain", toolchain, *(f"--set={one}" for one in MATRICES), reference="toolchain")


def compare(*arguments):
    report = command("diff", *arguments, "--run", *ON_GPU)
    expect(report.get("run"), report, "nothing was run")
    return report, report["run"]["sides"]


def side_text(variant, side):
    text = f"{variant['toolchain'].split('+')[0]} {variant.get('time_us', 0):.1f}us"
    if not (timing := side["time"]):
        return text
    interval = f"x{timing['ratio']:.3f} ({timing['ratio_low']:.3f}-{timing['ratio_high']:.3f}, n={timing['launches']})"
    return f"{text} {interval} {timing['verdict']}, {side['outputs_verdict']}"


def agree(*files, same=False):
    report, sides = compare(*files)
    remark = "\n    ".join(map(side_text, report["variants"], sides))
    expect(all(variant.get("verdict") == "pass" for variant in report["variants"]), report, f"not all pass: {remark}")
    allowed = ["identical"] if same else ["identical", "within tolerance"]
    expect(all(side["outputs_verdict"] in allowed and side["time"] for side in sides[1:]), report, remark)
    expect(not same or all(side["time"]["verdict"] == "no difference" for side in sides[1:]), report, remark)
    return remark


def others_outlive_a_crash():
    report, sides = compare(*(LAUNCHES / f"{name}.toml" for name in ("healthy", "faulting", "healthy")))
    expect([one.get("verdict") for one in report["variants"]] == ["pass", "fail", "pass"], report, "other verdicts")
    expect(sides[2]["outputs_verdict"] == "identical" and sides[2]["time"], report, "the last side was not compared")
    return sides[1]["problem"]


def doctor():
    report = command("doctor")
    expect(report["devices"], report, "no GPU")
    problems = [f"{one['name']}: {one['detail']}" for one in report["checks"] if not one["ok"]]
    return "\n    ".join([" ".join(one["id"] for one in report["toolchains"]), *problems])


# These need nothing prepared. Those named triton/ use the newest Triton on the GPU's host.
LIVE_CHECKS = {
    "triton/run": partial(passes, LAUNCHES / "abi/specialised.toml", "--toolchain", "triton"),
    "triton/descriptors": partial(passes, ROOT / "tests/kernels/dots/host_descriptors.toml", "--toolchain", "triton"),
    "triton/as_reference": partial(passes_against, "embedded", "triton"),
    "triton/against_embedded": partial(passes_against, "triton", "embedded"),
    "diff/crash": others_outlive_a_crash,
    "doctor": doctor,
}


def checks_of(folder, entries):
    """Three tables of checks by name: on single reports, the other ones that may share the GPU, and the timed ones."""
    files = {}
    for entry in entries:
        if "file" in entry:
            files.setdefault(entry["name"], {})[entry["toolchain"]] = folder / entry["file"]
    singles = {
        f"{name} {toolchain}": partial(passes, file)
        for name, builds in files.items()
        for toolchain, file in builds.items()
        if not name.startswith("timed/")
    }
    others = dict(LIVE_CHECKS)
    others["refused/other_arch"] = partial(is_refused, folder / "other_arch/embedded.json", 3, "toolchain-mismatch")
    timed = {}
    if saved := next(reversed(files.get("abi/specialised", {}).values()), None):
        others["refused/missing_parameter"] = partial(damaged_is_refused, saved, list.pop, 2, "abi")
        others["refused/wrong_value"] = partial(damaged_is_refused, saved, halve_n, 1, "unwritten")
        timed["same/tiny"] = partial(agree, saved, saved, same=True)
    for name, builds in files.items():
        paths = list(builds.values())
        if name.startswith("timed/"):
            timed[name.replace("timed", "same")] = partial(agree, paths[0], paths[0], same=True)
        is_first_example = name.startswith("examples/") and not any("examples/" in other for other in timed)
        if len(paths) > 1 and (name.startswith("timed/") or is_first_example):
            timed[f"diff/{name.removeprefix('timed/')}"] = partial(agree, *paths)
    return singles, others, dict(sorted(timed.items(), key=lambda item: item[0].split("/")[-1]))


def attempt(name, function, deadline, out):
    """(outcome, remark): nothing that goes wrong in one check stops the others."""
    if time.monotonic() > deadline:
        return "late", "there was no time left"
    try:
        return "ok", function()
    except Exception as error:
        if out and isinstance(error, Failed):
            for build in (error.report, *error.report.get("variants", [])):
                for bulk in ("binary", "stages", "sources", "model"):
                    build.pop(bulk, None)
            out.mkdir(parents=True, exist_ok=True)
            (out / f"{''.join(c if c.isalnum() or c == '.' else '_' for c in name)}.json").write_text(
                json.dumps(error.report)
            )
        return "FAIL", " ".join((str(error) if isinstance(error, Failed) else repr(error)).split())


def cell_text(outcome, remark):
    """The share of the tolerance that was used and the time, or the code of the first error."""
    code = re.search(r" \[([a-z-]+)\](;|$)", remark)
    return remark if outcome == "ok" else f"!{code[1][:12]}" if code else outcome


def print_tables(entries, results):
    """One table for each set of toolchains. A dash is a launch that the toolchain cannot build."""
    rows = {}
    for entry in entries:
        if outcome := results.get(f"{entry['name']} {entry['toolchain']}", None if "file" in entry else ("-", "")):
            rows.setdefault(entry["name"], {})[entry["toolchain"]] = cell_text(*outcome)
    rows = {name: cells for name, cells in rows.items() if set(cells.values()) != {"-"}}
    width = max(map(len, rows), default=0)
    for columns in dict.fromkeys(map(tuple, rows.values())):
        lines = [("", *columns), *((name, *cells.values()) for name, cells in rows.items() if tuple(cells) == columns)]
        for name, *cells in lines:
            print(name.ljust(width), *(cell.ljust(13) for cell in cells))
    failures = {}
    for name, (outcome, remark) in results.items():
        if outcome == "FAIL":
            failures.setdefault((name.split()[0], remark[:230]), []).append(name.split()[1])
    for (name, remark), toolchains in list(failures.items())[:MOST_FAILURE_LINES]:
        print(f"FAIL {name} {' '.join(toolchains)}: {remark}")


def check(folder, only=(), jobs=1, seconds=120, out=None):
    start = time.monotonic()
    gpu = require_gpu()
    entries = json.loads((folder / "index.json").read_text())
    singles, others, timed = (
        {name: function for name, function in table.items() if not only or any(word in name for word in only)}
        for table in checks_of(folder, entries)
    )
    deadline = start + PARALLEL_SHARE * seconds
    with ThreadPoolExecutor(jobs) as pool:
        started = {name: pool.submit(attempt, name, one, deadline, out) for name, one in (others | singles).items()}
    results = {name: future.result() for name, future in started.items()}
    print_tables(entries, {name: results[name] for name in singles})
    print(f"{len(results)} checks side by side took {time.monotonic() - start:.0f} s")
    for name, function in (others | timed).items():
        if name in timed:
            results[name] = attempt(name, function, start + seconds, out)
        outcome, remark = results[name]
        print(f"{outcome:4} {name}: {remark[: 700 if '    ' in remark else 260]}", flush=True)

    if out:
        out.mkdir(parents=True, exist_ok=True)
        (out / "results.json").write_text(json.dumps(results, indent=1))
    outcomes = [outcome for outcome, _ in results.values()]
    print(
        f"{outcomes.count('ok')} passed, {outcomes.count('FAIL')} failed and {outcomes.count('late')} were left out "
        f"in {time.monotonic() - start:.0f} s on {gpu}"
    )
    return 0 if set(outcomes) == {"ok"} else 1
