"""The table of cases, and what it takes to name a case's answer."""

import re
import shlex
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    name: str
    language: str
    slow: str
    fix: list[str]
    answer: list[str]
    command: str
    needs: list[str] = field(default_factory=list)
    held_back: bool = False

    def arguments(self) -> list[str]:
        return [word.replace("{}", str(HERE / "workloads")) for word in shlex.split(self.command)]

    def is_named_in(self, text: str) -> bool:
        return any(names(text, answer) for answer in self.answer)


def names(text: str, answer: str) -> bool:
    """Whether the text has the answer's function as a whole word, or one of its lines.

    >>> names("mostly in solve_", "solve"), names("mostly in presolve", "solve"), names("in solve_all", "solve")
    (True, False, False)
    >>> names("lib/a.py:12", "a.py:10-12"), names("a.py:120", "a.py:10-12"), names("data.py:11", "a.py:10-12")
    (True, False, False)
    """
    if lines := re.fullmatch(r"(.+):(\d+)-(\d+)", answer):
        found = re.findall(rf"(?<!\w){re.escape(lines[1])}:(\d+)", text)
        return any(int(lines[2]) <= int(line) <= int(lines[3]) for line in found)
    # A Fortran routine's symbol ends in an underscore.
    return re.search(rf"(?<!\w){re.escape(answer)}_?(?!\w)", text) is not None


def load_cases() -> list[Case]:
    table = tomllib.loads((HERE / "cases.toml").read_text())
    return [Case(name, **row) for name, row in table.items()]
