#!/usr/bin/env python3
"""Rewrites startup-functions.txt: the functions that short programs call when the cache is warm, each after its crate.

    packaging/list-startup-functions.py

build.rs has the linker put them side by side, so that such a run maps a third as much code. A name that has gone, or is
missing, costs only that. This needs gdb, a release build, and the packages of the suite `startup`.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

LIST = Path(__file__).resolve().with_name("startup-functions.txt")
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", LIST.parent.parent / "target")).resolve() / "release"
BREAKPOINT = b"\xcc"
# What tells instances of a generic function apart, and differs from build to build.
HASH = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|Cs[0-9A-Za-z]+_|\.llvm\..*")


def trace(output: Path) -> None:
    """In gdb: runs davit, and appends the name of each function that it enters. gdb's own breakpoints are too slow."""
    import gdb

    gdb.execute("handle all nostop noprint pass", to_string=True)
    gdb.execute("starti")
    process, program = gdb.selected_inferior(), gdb.current_progspace().filename
    mappings = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    base = int(next(line for line in mappings if program in line).split("-")[0], 16)
    symbols = [line.split() for line in subprocess.check_output(["nm", "-S", program], text=True).splitlines()]
    names: dict[int, list[str]] = {}
    for offset, _, _, name in (symbol for symbol in symbols if symbol[2:3] in (["t"], ["T"])):
        names.setdefault(base + int(offset, 16), []).append(name)
    first_bytes = {address: bytes(process.read_memory(address, 1)) for address in names}
    for address in names:
        process.write_memory(address, BREAKPOINT)
    entered: list[str] = []
    gdb.execute("catch syscall exit_group")
    gdb.execute("continue", to_string=True)
    while (address := int(gdb.parse_and_eval("(long) $pc")) - 1) in names:
        process.write_memory(address, first_bytes[address])
        gdb.execute(f"set $pc = {address}")
        # Few warm runs compile.
        if gdb.selected_thread().name != "compiler":
            entered += names[address]
        gdb.execute("continue", to_string=True)
    with output.open("a") as file:
        print(*set(entered), sep="\n", file=file)


def crates_by_symbol() -> dict[str, str]:
    """Tells apart the crates' instances of a generic function. A copy of an inline function may be any crate's."""
    listing = subprocess.run(["nm", "-A", "--defined-only", *RELEASE.glob("deps/*.rlib")], capture_output=True, text=True)
    crates: dict[str, str] = {}
    for crate, symbol in re.findall(r"/lib(\w+)-\w+\.rlib:.* [tT] (_ZN\S+)", listing.stdout):
        crates[symbol] = crate if crates.get(symbol, crate) == crate else "*"
    return crates


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        wrapper = Path(folder, "davit")
        wrapper.write_text(f"""#!/bin/sh
[ "$1" = -Xmixed ] && shift 2 && for run in cold study; do "$DAVIT" "$@" >/dev/null; done &&
  ENTERED="$0.entered" gdb -batch -x "$TRACER" --args "$DAVIT" "$@" >/dev/null
exec "$DAVIT" "$@"
""")
        wrapper.chmod(0o700)
        environment = {**os.environ, "DAVIT": str(RELEASE / "davit"), "TRACER": os.path.abspath(__file__)}
        options = ["--davit", str(wrapper), "--mode", "tiered", "--runs", "1", "startup"]
        subprocess.run([RELEASE / "davit-bench", "run", *options], env=environment, check=True, stdout=subprocess.DEVNULL)
        names = Path(f"{wrapper}.entered").read_text().split()
    crates = crates_by_symbol()
    # What most of the programs call comes first.
    ranked = sorted((count < 4, crates.get(name, "*"), HASH.sub("*", name)) for name, count in Counter(names).items())
    LIST.write_text("".join(dict.fromkeys(f"{crate} {pattern}\n" for _, crate, pattern in ranked)))


if "gdb" in sys.modules:
    trace(Path(os.environ["ENTERED"]))
else:
    main()
