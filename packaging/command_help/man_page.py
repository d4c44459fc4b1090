"""tilescope(1), in roff."""

from .table import Command, Option

CLOSING = r""".SH FILES
.TP
.I ~/.config/tilescope
Settings, and the toolchains that were added.
.TP
.I ~/.local/share/tilescope
Downloaded toolchains, and unsaved edits.
.TP
.I ~/.cache/tilescope
Builds that can be reused.
.PP
The XDG variables move these folders, and TILESCOPE_HOME replaces all three.
.SH SEE ALSO
The manual, which begins at share/doc/tilescope/README.md under the prefix that holds the program.
The window's own options are listed by
.BR "tilescope\-gui \-\-help" .
"""


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    return "\n".join(r"\&" + line if line.startswith(".") else line for line in text.splitlines())


def synopsis(command: Command) -> str:
    words = [rf"\fB{command.path}\fR [\fIOPTIONS\fR]"]
    for argument in command.arguments:
        word = rf"\fI{argument.value}\fR" + "..." * argument.takes_many
        words.append(word if argument.is_required else f"[{word}]")
    return " ".join(words + [r"\-\- \fICOMMAND\fR..."] * command.runs_command)


def item(option: Option) -> list[str]:
    names = ", ".join(rf"\fB{escaped(name)}\fR" for name in option.names)
    value = rf"\fI{escaped(option.value)}\fR" if option.value else ""
    return [".TP", f"{names} {value}".strip(), escaped(option.help)]


def description(command: Command) -> list[str]:
    lines = [escaped(command.help.rstrip(".") + ".")]
    for paragraph in filter(None, command.footer.split("\n\n")):
        is_example = paragraph.startswith("  ")
        lines += [".PP", ".EX", escaped(paragraph), ".EE"] if is_example else [".PP", escaped(paragraph)]
    return lines


def man_page(root: Command, version: str) -> str:
    lines = [f'.TH TILESCOPE 1 "" "Tilescope {version}" "User Commands"', ".nh", ".ad l"]
    lines += [".SH NAME", r"tilescope \- compile, compare, validate and profile GPU tile kernels", ".SH SYNOPSIS"]
    lines.append("\n.br\n".join(map(synopsis, root.walk())))
    lines += [".SH DESCRIPTION", *description(root), ".SH OPTIONS"]
    lines += [line for option in root.options for line in item(option)]
    lines.append(".SH COMMANDS")
    for command in list(root.walk())[1:]:
        lines += [f".SS {command.path}", *description(command)]
        own = [option for option in command.options if "--help" not in option.names]
        lines += [line for option in command.arguments + own for line in item(option)]
    return "\n".join([*lines, CLOSING])
