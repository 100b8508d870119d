"""Usage: commands.py STACKSHOT [RUNNER]. Runs the `console` blocks of docs/guide.md, in one shell in a copy of docs/cases.

A block under the comment <!-- run by RUNNER --> is run only when that RUNNER is given. Each command must succeed, and
print every line that the guide shows, in order. Figures may differ, and "..." stands for any text.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
BLOCK = re.compile(r"^(?:<!-- run by (.*?) -->\n)?```console\n((?s:.*?))^```", re.MULTILINE)
END = "-- the command ended with "

# A number with its unit. The 9 of heat.f90:9 and the 400 of n=400 are facts, and must be as shown.
FIGURE = r"(?:at\sleast\s|>)?(?<![\w:=.])[-+]?\d+(?:\.\d+)?(?:[x%*]|\s(?:ms|s|min|h|days|[MG]B)\b)?"
FIGURES = rf"{FIGURE}(?:(?:\sto\s| |-){FIGURE})*"
# A share that opens a line, and an exponent, must be near those shown. Fifty samples are off by some 7 points.
TOLERANCES = {r"^(\d+)%": 30, r"n\^(-?\d+\.\d+)": 0.75}


def read_steps(page: str, runner: str) -> list[tuple[str, list[str]]]:
    """Each command, with the lines that are shown under it."""
    steps: list[tuple[str, list[str]]] = []
    for marked, block in BLOCK.findall(page):
        for line in block.splitlines() if marked == runner else []:
            if line.startswith("$ "):
                steps.append((line[2:], []))
            else:
                steps[-1][1].append(line)
    return steps


def run_in_one_shell(commands: list[str], stackshot: Path) -> list[tuple[str, str]]:
    """Each command's output and exit status."""
    script = "".join(f'{command}\necho "{END}$?"\n' for command in commands)
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as output:
        cases = shutil.copytree(DOCS / "cases", Path(scratch) / "cases")
        (Path(scratch) / "stackshot").symlink_to(stackshot)
        environment = os.environ | {
            "PATH": f"{scratch}:{os.environ['PATH']}",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }
        shell = subprocess.Popen(["bash", "-c", script], cwd=cases, env=environment, start_new_session=True,
                                 stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            shell.wait(timeout=540)
        except subprocess.TimeoutExpired:
            print("The commands ran out of time.")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return re.findall(rf"(.*?){END}(\d+)\n", output.read(), re.DOTALL)


def is_near(shown: str, printed: str) -> bool:
    for pattern, tolerance in TOLERANCES.items():
        ours, theirs = re.search(pattern, shown), re.search(pattern, printed)
        if ours and not (theirs and abs(float(ours[1]) - float(theirs[1])) <= tolerance):
            return False
    return True


def missing_lines(shown: list[str], printed: str) -> list[str]:
    """A space also matches a line break, since a sentence wraps where its figures make it."""
    text = "\n".join(" ".join(line.split()) for line in printed.splitlines() if line.strip())
    start, missing = 0, []
    for piece in filter(None, (" ".join(piece.split()) for line in shown for piece in line.split("..."))):
        pattern = re.compile(FIGURES.join(re.escape(part).replace("\\ ", r"\s") for part in re.split(FIGURES, piece)))
        found = next((match for match in pattern.finditer(text, start) if is_near(piece, match[0])), None)
        if found:
            start = found.end()
        else:
            missing.append(piece)
    return missing


def main() -> None:
    steps = read_steps((DOCS / "guide.md").read_text(), "".join(sys.argv[2:]))
    if not steps:
        sys.exit("The guide has no such commands.")
    results = run_in_one_shell([command for command, _ in steps], Path(sys.argv[1]).resolve())
    faults = [f"{command}: did not end" for command, _ in steps[len(results):]]
    for (command, shown), (printed, status) in zip(steps, results):
        print(f"$ {command}\n{printed}", end="")
        if status != "0":
            faults.append(f"{command}: exited with {status}")
        faults += [f"{command}: did not print: {line}" for line in missing_lines(shown, printed)]
    print(f"\nRan {len(results)} commands of docs/guide.md.", flush=True)
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
