"""Runs benchmarks by name and prints their results as Markdown."""

import argparse
import signal
import sys
import time
import traceback
from importlib import import_module

from benchmarks.harness.report import machine
from benchmarks.harness.timing import Mode

# Each is a module of this package with `run(mode: Mode) -> Iterator[Results]`, and perhaps `prepare(mode)`.
BENCHMARKS = {
    "fit": "the bare fit on four shapes, beside glum, scikit-learn and statsmodels",
    "train": "the whole POST /train beside a pandas script, and what validation adds",
    "scale": "peak memory, and ten times the rows",
    "serve": "predict under wrk, beside FastAPI with ONNX Runtime, MLServer, BentoML and MLflow",
    "files": "predict and evaluate on a million rows, beside pandas with scikit-learn",
    "steady": "predict during training, and a million predicts while an alias moves",
    "drill": "weekly retrains with damaged exports: what the checks hold back, and what they let through",
    "ledger": "what recording costs predict, a million-row file, and a ledger of ten million predictions",
    "replay": "half a year of flights through the ledger: its figures beside scikit-learn's, and its alerts",
    "cluster": "training on two Dask workers, beside dask-ml",
    "spill": "50 million rows on Dask workers with less memory than the table",
    "traffic": "the bytes that cross a Dask cluster's network",
    "flexible": "log loss of terms=flexible on public tables, beside two kinds of boosting",
    "flexible_speed": "its training beside the Explainable Boosting Machine, and its predict beside a linear model's",
    "text": "a column of free text, beside scikit-learn's TF-IDF with a tuned ridge",
    "sweep": "every route, format and option, beside a peer or the cost of reading the input",
    "sweep.rates": "predict with reasons, an unseen level or keep, chunked or recorded, beside the plain call",
    "sweep.growth": "retraining, comparing, recording, outcomes and performance, at three sizes",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        epilog="\n".join(f"{name:16}{about}" for name, about in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the default is all of them")
    parser.add_argument("--quick", action="store_true", help="small tables and single runs, to see that it works")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    parser.add_argument("--prepare", action="store_true", help="only install, make tables and find peers' settings")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no {', '.join(sorted(unknown))}: choose from {', '.join(BENCHMARKS)}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped on the way out
    mode = Mode(arguments.quick, arguments.ours)
    print(f"{machine()}\n" + ("\nQuick mode: these figures mean nothing.\n" if mode.quick else ""), flush=True)
    worked = [_run(name, mode, arguments.prepare) for name in arguments.names or BENCHMARKS]
    return 0 if all(worked) else 1


def _run(name: str, mode: Mode, only_prepare: bool) -> bool:
    """A benchmark that fails does not cost the others their turn."""
    start = time.monotonic()
    try:
        benchmark = import_module(f"benchmarks.{name}")
        if not only_prepare:
            for results in benchmark.run(mode):
                print(results.markdown(), flush=True)
        elif hasattr(benchmark, "prepare"):
            benchmark.prepare(mode)
    except Exception:
        traceback.print_exc()
        print(f"**{name} failed.**\n", flush=True)
        return False
    print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return True


if __name__ == "__main__":
    sys.exit(main())
