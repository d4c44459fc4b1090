"""Completion of commands, options, literal values and paths, for bash, zsh and fish."""

import re
from shlex import quote

from .table import Command, Option

BASH = r"""# Completion of tilescope for bash. Generated.
_tilescope() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} command=tilescope i
  local options= words= paths=
  # bash splits --name=value at its sign.
  if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    case "$command ${COMP_WORDS[i]}" in
      @COMMANDS@) command+=" ${COMP_WORDS[i]}" ;;
      *' --')
        compopt -o default 2>/dev/null
        ((i < COMP_CWORD - 1)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
        ;;
    esac
  done
  case "$command:$previous" in
@CASES@
  esac
  [[ $word != -* ]] || words=$options paths=
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  if [[ -n $paths ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
  fi
}
complete -F _tilescope tilescope
"""


def for_bash(root: Command) -> str:
    cases = []
    for command in root.walk():
        for option in command.options:
            if option.value:
                patterns = "|".join(quote(f"{command.path}:{name}") for name in option.names)
                paths = "yes" * option.takes_path
                cases.append(f"    {patterns}) words={quote(' '.join(option.choices))} paths={paths} ;;")
        options = quote(" ".join(name for option in command.options for name in option.names))
        words = quote(" ".join(under.name for under in command.commands))
        paths = "yes" * command.takes_path
        cases.append(f"    {quote(command.path + ':')}*) options={options} words={words} paths={paths} ;;")
    commands = "|".join(quote(command.path) for command in root.walk())
    return BASH.replace("@COMMANDS@", commands).replace("@CASES@", "\n".join(cases))


ZSH_AFTER_DASHES = """\
  local dashes=${words[(i)--]}
  if (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
  fi
"""


def zsh_escaped(text: str) -> str:
    return re.sub(r"[\\\[\]:`$]", r"\\\g<0>", text)


def zsh_value(option: Option) -> str:
    action = "_files" if option.takes_path else f"({' '.join(option.choices)})" if option.choices else " "
    return f":{zsh_escaped(option.value)}:{action}"


def zsh_function(command: Command) -> str:
    name = "_" + command.path.replace(" ", "_")
    specs = []
    for option in command.options:
        for flag in option.names:
            sign = "=" if option.value and flag.startswith("--") else ""
            specs.append(f"*{flag}{sign}[{zsh_escaped(option.help)}]" + (zsh_value(option) if option.value else ""))
    if not command.commands:
        specs += ["*" * argument.takes_many + zsh_value(argument) for argument in command.arguments]
        return (
            f"{name}() {{\n{ZSH_AFTER_DASHES * command.runs_command}  _arguments -S {' '.join(map(quote, specs))}\n}}\n"
        )
    specs += [": :->command", "*:: :->rest"]
    commands = " ".join(quote(f"{under.name}:{under.help}") for under in command.commands)
    return f"""{name}() {{
  local curcontext=$curcontext state line
  local -a subcommands=({commands})
  _arguments -C {" ".join(map(quote, specs))}
  case $state in
    command) _describe command subcommands{"; _files" * command.takes_path} ;;
    rest) (( $+functions[{name}_$line[1]] )) && {name}_$line[1] ;;
  esac
}}
"""


def for_zsh(root: Command) -> str:
    functions = "\n".join(map(zsh_function, root.walk()))
    return f'#compdef tilescope\n# Completion of tilescope for zsh. Generated.\n\n{functions}\n_tilescope "$@"\n'


FISH = """# Completion of tilescope for fish. Generated.
function __tilescope_is
    set -l found tilescope
    for word in (commandline -opc)[2..]
        contains -- "$found $word" @COMMANDS@; and set found "$found $word"
    end
    test "$found" = "$argv"
end
"""


def fish_quoted(text: str) -> str:
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text) + "'"


def for_fish(root: Command) -> str:
    lines = [FISH.replace("@COMMANDS@", " ".join(fish_quoted(command.path) for command in root.walk()))]
    for command in root.walk():
        start = f"complete -c tilescope -n '__tilescope_is {command.path}'"
        lines += [] if command.takes_path or command.runs_command else [f"{start} -f"]
        lines += [f"{start} -a {under.name} -d {fish_quoted(under.help)}" for under in command.commands]
        for option in command.options:
            words = [f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names]
            if option.value:
                words.append("-r -F" if option.takes_path else f"-x -a {fish_quoted(' '.join(option.choices))}")
            lines.append(f"{start} {' '.join(words)} -d {fish_quoted(option.help)}")
    return "\n".join(lines) + "\n"
