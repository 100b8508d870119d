"""Usage: references.py STACKSHOT. Checks that each link, command and option in the manual leads somewhere."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# What follows the program's name, unless that name is itself the value of an option.
CALL = re.compile(r"(?:^|(?<! -\w)[ /])stackshot ((?:\$\(.*?\)|[^;|&])+)")
OPTION = re.compile(r"(?<![\w-])(--[a-z][a-z-]*|-[a-z])(?![\w-])")
# The manual names these apart from the programs that they belong to.
OTHERS_OPTIONS = {"-g", "--cap-add", "--icf", "--interpreted-frames-native-stack", "--mount-proc", "--native",
                  "--password", "--perf-basic-prof", "--prefix", "--token"}


def help_of(*command: object) -> str:
    return subprocess.run([*map(str, command), "--help"], text=True, capture_output=True, check=True).stdout


def listed_commands(usage: str) -> set[str]:
    return set(re.findall(r"^  ([a-z][a-z-]*)\b", usage, re.MULTILINE))


def listed_options(usage: str) -> set[str]:
    rows = re.findall(r"^(?:  (-\w), | {6})(--[a-z-]+)", usage, re.MULTILINE)
    return {name for row in rows for name in row if name} | {"--help", "--version"}


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"the link to {link} is broken"


def unknown_names(page: Path, options: dict[str, set[str]], dev_commands: set[str]) -> Iterator[str]:
    text = page.read_text()
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCED.sub("", text))]
    lines = [line.partition(" #")[0] for language, block in FENCED.findall(text) for line in block.splitlines()
             if language == "sh" or line.startswith(("$ ", "stackshot "))]
    calls = [call for code in spans + lines for call in CALL.findall(code)]
    calls += [span for span in spans if span.partition(" ")[0] in options]
    for call in calls:
        ours = re.sub(r"\$\(.*?\)", "", f" {call} ".partition(" -- ")[0])
        command = call.split()[0] if call[0].islower() else "record"
        if command not in options:
            yield f"stackshot has no command {command}"
        else:
            yield from (f"{command} has no option {name}" for name in set(OPTION.findall(ours)) - options[command])
    alone = {name for span in spans if span.startswith("-") for name in OPTION.findall(span)}
    yield from (f"no command has the option {name}" for name in alone.difference(OTHERS_OPTIONS, *options.values()))
    named = {name for code in spans + lines for name in re.findall(r"\./dev ([a-z-]+)", code)}
    yield from (f"./dev has no command {name}" for name in named - dev_commands)


def main() -> None:
    stackshot = sys.argv[1]
    options = {name: listed_options(help_of(stackshot, name)) for name in listed_commands(help_of(stackshot))}
    dev_commands = listed_commands(help_of(ROOT / "dev"))
    readme, docs = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))
    faults = [(page, fault) for page in [readme, *ROOT.glob("CHANGELOG.md"), *docs] for fault in broken_links(page)]
    faults += [(page, fault) for page in [readme, *docs] for fault in unknown_names(page, options, dev_commands)]
    faults += [(readme, f"no link leads to {page.name}") for page in docs if f"(docs/{page.name}" not in readme.read_text()]
    sys.exit("\n".join(f"{page.relative_to(ROOT)}: {fault}" for page, fault in faults) or 0)


if __name__ == "__main__":
    main()
