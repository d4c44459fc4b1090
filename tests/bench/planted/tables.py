"""Prints what the benchmark found, as Markdown."""

from collections import Counter

from planted.judges import JUDGES


def print_table(title, first_column, rows, counted):
    """A row has a label and some results, each of which knows the judges that objected to it."""
    print(f"\n## {title}\n")
    print("| " + " | ".join([first_column, counted, *JUDGES]) + " |")
    print("| --- " * (len(JUDGES) + 2) + "|")
    for label, results in rows:
        if results:
            counts = [sum(judge in result.objectors for result in results) for judge in JUDGES]
            shares = [f"{count} ({count / len(results):.1%})" for count in counts]
            print("| " + " | ".join([label, str(len(results)), *shares]) + " |")


def grouped(results, key):
    return [(label, [each for each in results if key(each) == label]) for label in dict.fromkeys(map(key, results))]


def print_catches(mutants):
    counted = [mutant for mutant in mutants if not mutant.dropped]
    dropped = Counter(mutant.dropped for mutant in mutants if mutant.dropped)
    reasons = "".join(f"; {count} {reason}" for reason, count in dropped.items())
    print(f"Of {len(mutants)} mutants, {len(counted)} change the result{reasons}.")
    totals = [
        ("all", counted),
        ("move an element by more than one step of its dtype", [each for each in counted if each.shift.steps > 1]),
        ("move the result by less than 1%", [each for each in counted if each.shift.relative < 0.01]),
        ("in launches that every judge passes unmutated", [each for each in counted if not each.original_objectors]),
    ]
    print_table("Catches", "which", totals, "mistakes")
    print_table("By dtype", "data", grouped(counted, lambda each: each.subject.dtype), "mistakes")
    print_table("By kind", "kind", grouped(counted, lambda each: each.mistake.kind), "mistakes")
    print_table("By launch", "launch", grouped(counted, lambda each: each.subject.name), "mistakes")

    print("\n## What Tilescope missed\n")
    for mutant in counted:
        if "Tilescope" not in mutant.objectors:
            remarks = [str(mutant.shift), mutant.remark, *(f"caught by {name}" for name in sorted(mutant.objectors))]
            print(f"- {mutant.subject.name}, {mutant.mistake}: {'; '.join(remarks)}")


def print_false_alarms(controls):
    judged = [control for control in controls if not control.out_of_range]
    rows = [("all", judged), *grouped(judged, lambda each: f"scaled by {each.scale:g}")]
    print_table("False alarms on the unmutated kernels", "inputs", rows, "runs")
    print()
    for label, group in grouped(controls, lambda each: f"{each.subject.name} at {each.scale:g}"):
        if skipped := sum(control.out_of_range for control in group):
            print(f"- {label}: skipped {skipped} runs whose result leaves its dtype's range")
        for control in group:
            if control.messages and not control.out_of_range:
                print(f"- {label}, seed {control.seed}: Tilescope says: {'; '.join(control.messages)}")
