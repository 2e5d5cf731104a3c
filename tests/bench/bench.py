"""Measures the rows of docs/performance.md, and prints them as that table."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from measure import Cost, Word, medians, run
from workloads import write_layers, write_resnet50

READ_WITH_PYTHON = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    json.loads(path.read_text())
"""
TILING_PASS = "SplitLargeFanoutTensor"


class Row(NamedTuple):
    work: str
    against: str
    result: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = "" if self.met else " (**missed**)"
        return f"| {self.work} | {self.against} | {self.result} | {self.target}{verdict} |"


def at_most(work: str, against: str, ratio: float, limit: float) -> Row:
    return Row(work, against, f"{ratio:.2f} times", f"at most {limit:g}", ratio <= limit)


def passes_of(dump: Path) -> list[dict]:
    return json.loads((dump / "run.json").read_text())["passes"]


def tile_ops(dump: Path) -> int:
    return next(p["ops_after"] for p in passes_of(dump) if p["name"] == "ExpandFunction")


def bytes_on_disk(dump: Path, pattern: str) -> int:
    """Names that are linked to one file count once."""
    files = {info.st_ino: info.st_blocks * 512 for info in map(os.stat, dump.rglob(pattern))}
    return sum(files.values())


class Bench(NamedTuple):
    build: Path
    corpus: Path
    scratch: Path
    rounds: int

    def passloupe(self, *words: Word, status: int = 0) -> Cost:
        return run(self.build / "passloupe", *words, status=status)

    def probe(self, *words: Word) -> Cost:
        return run(self.build / "tests/bench_probe", *words)

    def compile(self, dump: Path, *words: Word) -> Cost:
        shutil.rmtree(dump, ignore_errors=True)
        return self.passloupe("compile", *words, "-o", dump)

    def compile_layers(self, model: Path) -> Cost:
        return self.compile(model.with_suffix(""), model, "--tile", "16,16", "--dump", TILING_PASS)


def vendor_dump(bench: Bench) -> Iterator[Row]:
    run("tar", "xf", bench.corpus / "pypto/large/decoder_layer.tar.zst", "-C", bench.scratch)
    dump = bench.scratch / "decoder_layer/dump"
    python, log, check = medians(
        bench.rounds,
        lambda: run(sys.executable, "-c", READ_WITH_PYTHON, dump),
        lambda: bench.passloupe("log", dump),
        lambda: bench.passloupe("check", dump),
    )
    size = sum(path.stat().st_size for path in dump.rglob("*.json"))
    against = f"`json.loads` of its {size / 1e9:.1f} GB of JSON, {python}"
    speed = python.seconds / log.seconds
    yield Row(f"`log` on `decoder_layer`, {log}", against, f"{speed:.1f} times faster",
              "8 times faster", speed >= 8)
    speed = python.seconds / check.seconds
    yield Row(f"`check` on it, {check}", "the same", f"{speed:.1f} times faster, {check.memory}",
              "4 times faster, under 1 GB", speed >= 4 and check.peak_bytes < 1e9)


def structural_diff(bench: Bench) -> Iterator[Row]:
    bench.compile_layers(write_layers(bench.scratch / "layers.onnx", 960, 5))
    before, after = (
        next((bench.scratch / "layers").glob(f"*/{side}_*_layers.json"))
        for side in ("Before", "After")
    )
    copy = bench.scratch / "copy.json"
    ops = tile_ops(bench.scratch / "layers")
    cases = (
        (before, 0, f"`diff` of a {ops:,}-op snapshot and a renumbered, shuffled copy"),
        (after, 1, "the same, with the copy taken one pass later"),
    )
    for original, status, work in cases:
        bench.probe("scramble", original, copy)
        diff, load = medians(
            bench.rounds,
            lambda: bench.passloupe("diff", before, copy, status=status),
            lambda: bench.probe("load", before, copy),
        )
        yield at_most(f"{work}, {diff}", f"loading the two, {load}", diff.seconds / load.seconds, 2.5)


def dumping_and_verifying(bench: Bench) -> Iterator[Row]:
    folder = bench.corpus / "onnx/llama_32_layers"
    data, dump, bare = folder / "test_data_set_0", bench.scratch / "all", bench.scratch / "none"
    llama = (folder / "model.onnx", "--data", data)

    def execute() -> Cost:
        cost = bench.probe("execute", dump, data)
        return cost._replace(seconds=float(cost.output))

    dumping, plain, verifying, executing = medians(
        3 * bench.rounds,
        lambda: bench.compile(dump, *llama, "--dump", "all"),
        lambda: bench.compile(bare, *llama, "--dump", "none"),
        lambda: bench.compile(bare, *llama, "--dump", "none", "--verify"),
        execute,
    )
    yield at_most(f"`compile --dump all` of `llama_32_layers`, {dumping}",
                  f"`--dump none`, {plain}", dumping.seconds / plain.seconds, 3)
    ops = sum(p["ops_after"] for p in passes_of(dump) if p["changed"])
    as_json, as_text = (bytes_on_disk(dump, pattern) / ops for pattern in ("*.json", "*.tifwkgr"))
    yield Row("its bytes on disk", f"{ops:,} ops, summed over the changed passes",
              f"{as_json:.0f} an op in JSON, {as_text:.0f} in text", "at most 500",
              max(as_json, as_text) <= 500)
    yield Row("the time that dumping adds", "the same ops",
              f"{(dumping.seconds - plain.seconds) / ops * 1e6:.1f} µs an op")
    added = verifying.seconds - plain.seconds
    yield at_most(f"the time that `--verify` adds, {added:.2f} s",
                  f"each changed snapshot executed in both modes, {executing}",
                  added / executing.seconds, 1.3)


def growth(bench: Bench) -> Iterator[Row]:
    small = write_layers(bench.scratch / "small.onnx", 960, 5)
    large = write_layers(bench.scratch / "large.onnx", 4800, 10)
    # Check calls a dump of one pass undecided.
    commands: dict[str, Callable[[Path], Cost]] = {
        "compile": bench.compile_layers,
        "check": lambda model: bench.passloupe("check", model.with_suffix(""), status=125),
        "diff": lambda model: bench.passloupe("diff", model.with_suffix(""), "--pass", TILING_PASS),
    }
    for name, command in commands.items():
        few, many = medians(bench.rounds, lambda: command(small), lambda: command(large))
        few_ops, many_ops = (tile_ops(model.with_suffix("")) for model in (small, large))
        time, memory = many.seconds / few.seconds, many.peak_bytes / few.peak_bytes
        yield Row(f"`{name}` at {many_ops:,} tile ops, {many}, {many.memory}",
                  f"at {few_ops:,}, {few}, {few.memory}",
                  f"{time:.1f} times the time, {memory:.1f} the memory", "at most 13 and 11",
                  time <= 13 and memory <= 11)
    alone = bench.passloupe("compile", large, "--tile", "16,16")
    yield Row(f"that compile with no dump, {alone}", "",
              f"{round(many_ops / alone.seconds, -3):,.0f} tile ops a second")


def resnet50(bench: Bench) -> Iterator[Row]:
    cost = bench.passloupe("compile", write_resnet50(bench.scratch / "resnet50.onnx"), "--verify")
    yield Row("`compile --verify` of a full-size ResNet-50", "", f"{cost}, {cost.memory}",
              "under 4 GB", cost.peak_bytes < 4e9)


GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "vendor": vendor_dump,
    "diff": structural_diff,
    "dump": dumping_and_verifying,
    "growth": growth,
    "resnet50": resnet50,
}
NEED_THE_CORPUS = ("vendor", "dump")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./build.sh bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of {', '.join(GROUPS)}")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command (3)")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--corpus", default="", help="the folder of real models and dumps")
    options = parser.parse_args()
    if set(options.groups) - set(GROUPS) or options.rounds < 1:
        parser.error(f"the groups are {', '.join(GROUPS)}, and there is at least one round")

    print("| Work | Against | Result | Target |\n|---|---|---|---|")
    all_met = True
    for name in options.groups or GROUPS:
        if name in NEED_THE_CORPUS and not options.corpus:
            print(f"{name}: not measured, since PASSLOUPE_CORPUS is not set", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory(dir=options.build) as scratch:
            bench = Bench(options.build, Path(options.corpus), Path(scratch), options.rounds)
            for row in GROUPS[name](bench):
                print(row, flush=True)
                all_met &= row.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
