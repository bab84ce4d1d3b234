"""Runs one suite of the code blocks in the given pages, and fails on any block that no suite runs."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from doc_needs import NEEDS
from doc_pages import PROGRAMS, ROOT, Block, blocks_in, broken_links, untested
from doc_programs import BUILDERS, TARGET, one_at_a_time, write
from doc_session import PATIENCE_SECONDS, Fault, Session

OUR_VARIABLES = re.compile(r"(DAGSTACK|DB|VAULT|ETCD|ETCDCTL|CONSUL|KUBERNETES)_.*|PG.*")


def environment(suite: str) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not OUR_VARIABLES.fullmatch(name)}
    if suite != "packages":
        tools = [TARGET / "release", ROOT / ".build/schema-tools/bin", Path(sys.executable).parent]
        env["PATH"] = os.pathsep.join(map(str, [*tools, env["PATH"]]))
    env["no_proxy"] = env["NO_PROXY"] = f"127.0.0.1,{env.get('no_proxy', env.get('NO_PROXY', ''))}"
    return env


def matches(printed: str, shown: str) -> bool:
    """`…` stands for any part of a line."""
    return re.fullmatch(".*".join(map(re.escape, shown.rstrip().split("…"))), printed.rstrip()) is not None


@one_at_a_time()
def run_program(session: Session, block: Block) -> None:
    try:
        command = BUILDERS[block.language](session.with_free_ports(block.code), session.folder)
    except subprocess.CalledProcessError:
        raise Fault("it does not compile") from None
    # In a copy of the folder, since programs edit their files.
    folder, errors = session.scratch(), session.scratch() / "errors"
    shutil.copytree(session.folder, folder, dirs_exist_ok=True)
    start = f"DAGSTACK_ENV=production timeout {PATIENCE_SECONDS} {shlex.join(command)}"
    printed = session.run(f"(cd {folder} && {start} 2>{errors}) || echo exit status $?")
    if printed != session.with_free_ports(block.output or ""):
        raise Fault(f"it prints:\n{printed}{errors.read_text()}")


def run_console(session: Session, block: Block) -> None:
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session.with_free_ports(block.code), re.MULTILINE)
    for number, (command, shown) in enumerate(steps, 1):
        deadline = time.monotonic() + (PATIENCE_SECONDS if "retry" in block.marks and number == len(steps) else 0)
        while not matches(printed := session.run(command), shown):
            if time.monotonic() > deadline:
                raise Fault(f"`{command}` prints:\n{printed}")
            time.sleep(0.1)


def run_page(page: Path, blocks: list[Block], suite: str) -> str | None:
    """Gives the first fault, as later blocks may build on the block that has it."""
    with Session(environment(suite)) as session:
        is_example = page.resolve().is_relative_to(ROOT / "examples")
        files = page.parent if is_example else ROOT / "examples" / "config"
        left_by_a_reader = shutil.ignore_patterns("node_modules", "go.sum", "*.log")
        shutil.copytree(files, session.folder, ignore=left_by_a_reader, dirs_exist_ok=True)
        met: set[str] = set()
        for block in blocks:
            try:
                if name := block.marks.get("file"):
                    write(session.folder / name, session.with_free_ports(block.code))
                if block.suite != suite:
                    continue
                for need in block.needs:
                    if need not in met:
                        met.add(need)
                        NEEDS[need](session)
                if block.runs and block.language in PROGRAMS:
                    run_program(session, block)
                elif block.runs and block.language == "console":
                    run_console(session, block)
                elif block.runs:
                    session.must_run(session.with_free_ports(block.code))
            except Fault as fault:
                logs = "".join(f"{log.name}:\n{log.read_text()}" for log in sorted(session.folder.glob("*.log")))
                return f"{block.place}: {fault}\n{logs}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["marks", "plain", "servers", "packages"], help="`marks` runs no block")
    parser.add_argument("pages", nargs="+", type=Path)
    arguments = parser.parse_args()
    faults: list[str] = []
    kinds: Counter[str] = Counter()
    for page in arguments.pages:
        blocks = blocks_in(page)
        faults += [*untested(blocks), *broken_links(page)]
        kinds.update(next((mark for mark in ("sketch", "file", "ci") if mark in b.marks), b.suite) for b in blocks)
        is_wanted = any(block.runs and block.suite == arguments.suite for block in blocks)
        if is_wanted and (fault := run_page(page, blocks, arguments.suite)):
            faults.append(fault)
    if arguments.suite != "marks" and not kinds[arguments.suite]:
        faults.append("these pages have no block of that suite")
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    print(*faults, f"{arguments.suite}: {len(faults)} faults. The blocks: {counts}", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
