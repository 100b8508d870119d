"""Usage: check.py STACKSHOT FOLDER [MODEL...], with CMDSTAN set. Builds the models in FOLDER, and keeps them."""

import csv
import filecmp
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from data import model_data

HERE = Path(__file__).parent
STACKSHOT, FOLDER = sys.argv[1], Path(sys.argv[2])
# Iterations for about five seconds.
MODELS = {"loop": 120, "glm": 120, "gp": 90, "ode": 300, "sliced": 300}
MOST_POINTS = 5
failures: list[str] = []


def check(holds: bool, claim: str) -> None:
    print(f"{'ok  ' if holds else 'FAIL'} {claim}", flush=True)
    if not holds:
        failures.append(claim)


def run(*command: object, **environment: str) -> str:
    done = subprocess.run(
        [str(word) for word in command], cwd=FOLDER, env=os.environ | environment, text=True, capture_output=True
    )
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def copy_if_changed(source: Any, target: Any) -> None:
    if not os.path.exists(target) or not filecmp.cmp(source, target, shallow=False):
        shutil.copy(source, target)


def make(name: str, flags: str) -> None:
    threads = ["STAN_THREADS=true"] if name == "sliced" else []
    run("make", "-C", os.environ["CMDSTAN"], *threads, FOLDER / name,
        CXXFLAGS=f"{os.environ.get('CXXFLAGS', '')} {flags}", STANCFLAGS=f"--include-paths={FOLDER}")


def record(name: str, instants: int, iterations: int, *more: str, data: str = "data.json") -> dict[str, Any]:
    run(STACKSHOT, "record", "-q", "-n", instants, "-o", f"{name}.shot", "--", FOLDER / name, "random", "seed=1",
        "data", f"file={data}", "sample", f"num_warmup={iterations}", f"num_samples={iterations}", *more)
    return json.loads(run(STACKSHOT, "report", "--json", f"{name}.shot"))


def profile_blocks(name: str) -> dict[str, range]:
    """The lines of each block, which ends at the brace with its own indentation."""
    text = (FOLDER / f"{name}.stan").read_text()
    return {
        block[2]: range(text.count("\n", 0, block.start()) + 1, text.count("\n", 0, block.end()) + 2)
        for block in re.finditer(r'^( *)profile\("(\w+)"\) \{$.*?^\1\}', text, re.M | re.S)
    }


def true_seconds() -> dict[str, tuple[float, float]]:
    """Each block's whole time and its reverse pass, over all threads."""
    times: dict[str, tuple[float, float]] = defaultdict(lambda: (0, 0))
    with open(FOLDER / "profile.csv") as file:
        for row in csv.DictReader(file):
            whole, reverse = times[row["name"]]
            times[row["name"]] = (whole + float(row["total_time"]), reverse + float(row["reverse_time"]))
    return times


def is_unplaced(frames: list[dict[str, Any]]) -> bool:
    """Without debug information the loop over the tape is all of stan::math::gradient that is not the model."""
    for frame in frames:
        function = frame["function"] or ""
        if frame["language"] == "stan" or "_namespace::" in function or "log_prob" in function:
            return False
        if re.match(r"(stan::)?(math::)?grad(ient)?\b", function):
            return True
    return False


def placed_part(name: str) -> float:
    sites = json.loads(run(STACKSHOT, "report", "--json", f"{name}.shot"))["sites"]
    # The lines of `curve` are counted in the line that calls it.
    placed = sum(site["hits"] * site["reverse"] / site["share"]
                 for site in sites if site["reverse"] and site["function"] != "curve")
    samples = json.loads(run(STACKSHOT, "samples", "--json", f"{name}.shot"))["samples"]
    return placed / (placed + sum(is_unplaced(sample["frames"]) for sample in samples))


def claims_on(name: str, title: str, *more: str) -> list[tuple[bool, str]]:
    report = record(name, 1000, MODELS[name], *more)
    truth, blocks = true_seconds(), profile_blocks(name)
    found = {
        block: [sum(site[key] or 0 for site in report["sites"]
                    if site["line"] in lines and site["file"].endswith(f"/{name}.stan"))
                for key in ("share", "reverse")]
        for block, lines in blocks.items()
    }
    # Both sides as parts of the time in blocks, since Stan times nothing else.
    all_true, all_found = sum(truth[block][0] for block in blocks), sum(share for share, _ in found.values())
    claims = []
    for block in blocks:
        whole, reverse = (100 * seconds / all_true for seconds in truth[block])
        seen_whole, seen_reverse = (100 * share / all_found for share in found[block])
        claims.append((
            abs(whole - seen_whole) <= MOST_POINTS and abs(reverse - seen_reverse) <= MOST_POINTS,
            f"{title}, {block}: {seen_whole:.0f}% ({seen_reverse:.0f} reverse); Stan says {whole:.0f}% ({reverse:.0f})",
        ))
    placed = placed_part(name)
    return [*claims, (placed >= 0.9, f"{title}: {placed:.0%} of the reverse pass is placed")]


def compare(name: str, title: str, *more: str) -> None:
    claims = claims_on(name, title, *more)
    # Five points are under three standard errors, so chance alone fails some share in about one run of five.
    if not all(holds for holds, _ in claims):
        print(f"again, after: {[claim for holds, claim in claims if not holds]}")
        claims = claims_on(name, title, *more)
    for holds, claim in claims:
        check(holds, claim)


def check_model(name: str) -> None:
    make(name, "-g")
    check(not (FOLDER / f"{name}.hpp").exists(), f"{name}: make has deleted the header")
    compare(name, name)
    record(name, 100, MODELS[name] // 3)
    placed = placed_part(name)
    check(placed > 0.5, f"{name}: {placed:.0%} is placed with the default number of samples")
    if name == "sliced":
        compare(name, "sliced on two threads", "num_threads=2")
        compare(name, "two chains in one process", "num_chains=2", "num_threads=2")


def check_advice() -> None:
    """From a default build to lines, by the command on the screen."""
    for name in ("spatial.stan", "spatial.json"):
        shutil.copy(HERE / "../../docs/cases" / name, FOLDER)
    make("spatial", "")
    record("spatial", 200, 200, data="spatial.json")
    screen = run(STACKSHOT, "report", "spatial.shot")
    check(all(part in screen for part in ("model block", "reverse pass", "cholesky_decompose"))
          and "log_prob_impl" not in screen, "without -g: the screen speaks of the model's parts")
    run("sh", "-c", next(line for line in screen.splitlines() if " make -C " in line))
    record("spatial", 200, 200, data="spatial.json")
    first_row = run(STACKSHOT, "report", "--top", 1, "spatial.shot")
    check("L = cholesky_decompose(C);" in first_row, "its command gives lines")


def main() -> None:
    shutil.copytree(HERE / "models", FOLDER, copy_function=copy_if_changed, dirs_exist_ok=True)
    (FOLDER / "data.json").write_text(json.dumps(model_data()))
    for name in sys.argv[3:] or MODELS:
        check_model(name)
    if not sys.argv[3:]:
        check_advice()
    sys.exit(f"{len(failures)} failed" if failures else 0)


main()
