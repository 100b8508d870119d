"""Scores stackshot and its peers on slow code that its own project later fixed.

A case counts where the findings or the first row name what the fix changed, in every run. The status is 1 where under
9 in 10 count, and 2 where a case could not be scored.
"""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from cases import HERE, Case, load_cases
from profilers import Broken, Run, output_of, peers_of

GOAL = 0.9
# stackshot has up to three sentences, so the peers' first three rows are scored as well as their first.
PEER_ROWS = 3


@dataclass(frozen=True)
class Result:
    case: Case
    # For each run, what named the answer: "first finding", "later finding", "first row" or "missed".
    places: list[str]
    # For each peer, the answer's row in its worst run. PEER_ROWS + 1 stands for all later rows.
    peer_rows: dict[str, int]
    # What stackshot said in the first run that missed.
    miss: list[str]


def score(case: Case, runs: list[Run], peers: list[str]) -> Result:
    places: list[str] = []
    miss: list[str] = []
    for run in runs:
        findings, row = run.stackshot_says()
        texts = {"first finding": findings[:1], "later finding": findings[1:], "first row": [row]}
        places.append(next((place for place, said in texts.items() if any(map(case.is_named_in, said))), "missed"))
        if places[-1] == "missed" and not miss:
            miss = [*findings, f"First row: {row}", str(run.recording)]

    def row_of_answer(rows: list[str]) -> int:
        return next((n for n, row in enumerate(rows[:PEER_ROWS], 1) if case.is_named_in(row)), PEER_ROWS + 1)

    return Result(case, places, {peer: max(row_of_answer(run.peer_says(peer)) for run in runs) for peer in peers}, miss)


def print_row(result: Result) -> None:
    places = ", ".join(dict.fromkeys(result.places))
    peers = [f"{peer} {f'row {row}' if row <= PEER_ROWS else 'missed'}" for peer, row in result.peer_rows.items()]
    name = result.case.name + ("*" if result.case.held_back else "")
    print(f"{name:18} {result.case.language:8} {places:29} {', '.join(peers)}".rstrip(), flush=True)


def print_totals(title: str, results: list[Result]) -> None:
    if not results:
        return
    named = sum(not result.miss for result in results)
    at_once = sum(set(result.places) == {"first finding"} for result in results)
    unsteady = sum(bool(result.miss) and set(result.places) != {"missed"} for result in results)
    print(f"\n{title}")
    print(f"  stackshot  {named} of {len(results)}; {at_once} in the first finding; {unsteady} more in some runs only")
    rows = {
        peer: [result.peer_rows[peer] for result in results if peer in result.peer_rows]
        for peer in ("perf", "py-spy", "Rprof")
    }
    rows["best peer"] = [min(result.peer_rows.values()) for result in results if result.peer_rows]
    for peer, found in rows.items():
        if found:
            near = sum(row <= PEER_ROWS for row in found)
            print(f"  {peer:10} {found.count(1)} of {len(found)}; {near} in the first {PEER_ROWS} rows")


def print_miss(result: Result) -> None:
    case = result.case
    print(f"\nMissed {case.name}: {case.slow}. The answer is {' or '.join(case.answer)}.")
    for line in case.fix + result.miss:
        print(f"  {line}")


def parse_options(cases: list[Case]) -> tuple[argparse.Namespace, list[Case]]:
    parser = argparse.ArgumentParser(prog="./dev answers", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="CASE", help="only these cases of tests/answers/cases.toml")
    parser.add_argument("--only", choices=["open", "held-back"], help="only the cases that are, or are not, for tuning")
    parser.add_argument("--no-peers", action="store_true", help="only stackshot")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="runs of each case (3)")
    parser.add_argument("--folder", type=Path, help="for the programs and recordings (build/answers)")
    parser.add_argument("--rescore", action="store_true", help="read the folder's recordings again, and run nothing")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - {case.name for case in cases}:
        parser.error(f"there is no case {', '.join(sorted(unknown))}; choose from {', '.join(c.name for c in cases)}")
    chosen = [
        case
        for case in cases
        if (not options.names or case.name in options.names)
        and options.only in (None, "held-back" if case.held_back else "open")
    ]
    if not chosen or options.runs < 1:
        parser.error("these options leave nothing to run")
    return options, chosen


def main() -> int:
    options, cases = parse_options(load_cases())
    stackshot = (options.build / "stackshot").resolve()
    folder = (options.folder or options.build / "answers").resolve()
    programs = folder / "programs"
    programs.mkdir(parents=True, exist_ok=True)
    if not options.rescore and (needs := [need for case in cases for need in case.needs]):
        output_of("make", "-C", programs, "-f", HERE / "Makefile", f"-j{os.cpu_count()}", *needs)

    print(f"{'case':18} {'language':8} {'stackshot':29} peers")
    results = []
    for case in cases:
        peers = [] if options.no_peers else peers_of(case)
        runs = [Run(case, stackshot, folder / case.name / str(n + 1)) for n in range(options.runs)]
        if not options.rescore:
            for run in runs:
                run.record(programs, peers)
        results.append(score(case, runs, peers))
        print_row(results[-1])

    misses = [result for result in results if result.miss]
    for result in misses:
        print_miss(result)
    print_totals("Open cases", [result for result in results if not result.case.held_back])
    print_totals("Held back (*)", [result for result in results if result.case.held_back])
    named = len(results) - len(misses)
    met = named / len(results) >= GOAL
    print(f"\nstackshot named {named} of {len(results)}, which {'meets' if met else 'misses'} the goal of {GOAL:.0%}.")
    return 0 if met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Broken as error:
        print(error, file=sys.stderr)
        sys.exit(2)
