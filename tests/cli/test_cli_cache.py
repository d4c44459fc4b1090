import concurrent.futures
import os

from report_parts import stage_text

HELPER = """\
import triton


@triton.jit
def double(x):
    return x * {factor}
"""


def entries(tilescope):
    return [path for path in (tilescope.folder / "home/cache/builds").rglob("*") if path.is_file()]


def test_a_second_build_is_read_from_the_cache(tilescope):
    first, second = (tilescope.report("compile", "scale.toml") for _ in range(2))
    assert "cached" not in first and second["cached"]
    assert (first["stages"], first["binary"], first["resources"]) == (
        second["stages"],
        second["binary"],
        second["resources"],
    )
    assert "cached" not in tilescope.report("compile", "scale.toml", "--no-cache")
    assert "cached" not in tilescope.report("compile", "scale.toml", "--set", "ptxas_flags=['-O0']", "--emit", "cubin")


def test_an_imported_file_and_the_environment_are_part_of_the_key(tilescope):
    def build():
        return tilescope.report("compile", "scale.toml", "--toolchain", "triton@3.6", "--emit", "ttir")

    # An import that only running the script reveals.
    tilescope.edit("scale.py", "@triton.jit\ndef double(x):\n    return x * 2", 'double = __import__("helper").double')
    tilescope.write("helper.py", HELPER.format(factor=3))
    assert "3.000000e+00" in stage_text(build(), "ttir")
    assert build()["cached"]
    tilescope.write("helper.py", HELPER.format(factor=5))
    assert "5.000000e+00" in stage_text(build(), "ttir")
    tilescope.environment["ANY_SETTING"] = "1"
    assert "cached" not in build()


def test_a_damaged_entry_is_a_miss(tilescope):
    right = tilescope.report("compile", "scale.toml", "--emit", "cubin")["binary"]
    (entry,) = entries(tilescope)
    entry.write_bytes(entry.read_bytes()[:-200] + b"x" * 200)
    again = tilescope.report("compile", "scale.toml", "--emit", "cubin")
    assert "cached" not in again and again["binary"] == right


def test_old_entries_make_room_and_processes_share_the_cache(tilescope):
    tilescope.environment["TILESCOPE_CACHE_MB"] = "1"
    share = 2**20 // 16
    for digit in "0123456789abcdef":
        old = tilescope.folder / "home/cache/builds" / digit / "old"
        old.parent.mkdir(parents=True)
        old.write_bytes(b"x" * share)
        os.utime(old, (0, 0))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda _: tilescope.report("compile", "scale.toml", "--emit", "cubin"), range(4)))
    assert all(report["binary"] == reports[0]["binary"] for report in reports)
    assert sum(path.stat().st_size for path in entries(tilescope)) <= 2**20
    assert tilescope.report("compile", "scale.toml", "--emit", "cubin")["cached"]


def test_a_cache_that_cannot_be_written_is_no_error(tilescope):
    (tilescope.folder / "home").mkdir()
    tilescope.write("home/cache", "a file in the folder's place")
    assert tilescope.report("compile", "scale.toml", "--emit", "cubin")["resources"]["registers"] > 0
    tilescope.environment["TILESCOPE_CACHE_MB"] = "lots"
    assert "TILESCOPE_CACHE_MB" in tilescope.error("compile", "scale.toml", status=2)["message"]
