"""Records one run of a case with all profilers at once, and reads what each puts first."""

import json
import os
import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cases import Case

# Below this a package has probably gained the fix, and the case proves nothing.
LEAST_SECONDS = 0.25


class Broken(Exception):
    """A case could not be scored, which is neither a hit nor a miss."""


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise Broken(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def peers_of(case: Case) -> list[str]:
    return ["perf", *{"Python": ["py-spy"], "R": ["Rprof"]}.get(case.language, [])]


def first_row(screen: str) -> str:
    r"""The first row with its notes, less the source text: a quoted call of the answer does not name it.

    >>> first_row("9% of it\n share  where\n  84%  75-90  6.3x  a.c:1 f  g();\n     from: a.c:9 main\n   5%  1-9  h")
    'a.c:1 f; from: a.c:9 main'
    """
    row = re.search(r"^ +\d+% .*(\n +(?!\d+% )\S.*)*", screen, re.MULTILINE)
    if row is None:
        return ""
    lines = [re.sub(r"^( +[<>]?[\d.-]+[%x]?(?= ))*", "", line).strip() for line in row[0].splitlines()]
    return "; ".join(line.split("  ")[0] for line in lines)


@dataclass(frozen=True)
class Run:
    case: Case
    stackshot: Path
    folder: Path

    @property
    def recording(self) -> Path:
        return self.folder / "run.shot"

    def record(self, programs: Path, peers: list[str]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for old in ("run.shot", "perf", "py-spy", "Rprof"):
            (self.folder / old).unlink(missing_ok=True)
        command = [str(self.stackshot), "record", "-q", "-o", str(self.recording), "--", *self.case.arguments()]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        if "perf" in peers:
            command = ["perf", "record", "-q", "-N", "-B", "-F", "499", "-o", str(self.folder / "perf"), "--", *command]
        if "Rprof" in peers:
            startup = self.folder / "Rprofile"
            startup.write_text(f"utils::Rprof({json.dumps(str(self.folder / 'Rprof'))}, interval = 0.01)\n")
            environment["R_PROFILE_USER"] = str(startup)
        log = self.folder / "log"
        with log.open("w") as errors, subprocess.Popen(
            command, cwd=programs, env=environment, stdout=subprocess.DEVNULL, stderr=errors
        ) as job:
            if "py-spy" in peers:
                self.watch_with_py_spy(job)
        if job.returncode != 0:
            raise Broken(f"{self.case.name} ended with status {job.returncode}:\n{log.read_text()}")

    def watch_with_py_spy(self, job: subprocess.Popen[bytes]) -> None:
        # A process has one tracer, so py-spy reads without stopping it.
        # It refuses an interpreter that is still starting, and is then tried again.
        output = self.folder / "py-spy"
        while job.poll() is None and not output.exists():
            time.sleep(0.02)
            if pid := find_descendant(job.pid, "python3"):
                spy = ["py-spy", "record", "--nonblocking", "--format", "raw", "-o", str(output), "--pid", str(pid)]
                subprocess.run(spy, capture_output=True)

    def stackshot_says(self) -> tuple[list[str], str]:
        """The findings, and the first row."""
        report = json.loads(output_of(self.stackshot, "report", "--json", self.recording))
        if report["duration"] < LEAST_SECONDS:
            raise Broken(f"{self.case.name} took only {report['duration']:.2f} s. Does its package have the fix?")
        findings = [finding["text"] for finding in report["findings"]]
        return findings, first_row(output_of(self.stackshot, "report", self.recording))

    def peer_says(self, peer: str) -> list[str]:
        """The peer's rows, by their own time, as each ranks them by default."""
        data = self.folder / peer
        if not data.exists():
            raise Broken(f"{peer} left no recording in {self.folder}")
        own: Counter[str] = Counter()
        if peer == "perf":
            program = "R" if self.case.language == "R" else Path(self.case.arguments()[0]).name
            table = output_of("perf", "report", "-qn", "--stdio", "--comms", program, "--sort", "symbol", "-i", data)
            for count, symbol in re.findall(r"% +(\d+) +\[.\] (.*\S)", table):
                own[symbol.split("  ")[0]] += int(count)
        elif peer == "py-spy":
            for stack, count in re.findall(r"^(.+) (\d+)$", data.read_text(), re.MULTILINE):
                own[stack.split(";")[-1]] += int(count)
        else:
            own.update(re.findall(r'^"([^"]+)"', data.read_text(), re.MULTILINE))
        if not own:
            raise Broken(f"{peer} has no samples in {data}")
        return [row for row, _ in own.most_common()]


def find_descendant(pid: int, name: str) -> int | None:
    try:
        if Path(f"/proc/{pid}/comm").read_text().strip() == name:
            return pid
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for path in lists for child in path.read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return next(filter(None, (find_descendant(int(child), name) for child in children)), None)
