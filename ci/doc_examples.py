"""Runs every program in the given Markdown files, and compares what it prints with the block after it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Inside the checkout, so that Node resolves the package by its own name.
SCRATCH = ROOT / ".build" / "doc-examples"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

CARGO_MANIFEST = f"""
[package]
name = "doc-examples"
edition = "2024"

[dependencies]
dagstack-config = {{ path = "{ROOT / "core"}", features = ["remote", "store", "_workspace"] }}
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"

[profile.release.package.dagstack-config]
opt-level = 0

[workspace]
"""


@dataclass
class Example:
    place: str
    language: str
    code: str
    output: str | None


def examples_in(page: Path) -> list[Example]:
    text = page.read_text()
    blocks = list(BLOCK.finditer(text))
    found = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block[1] in BUILDERS:
            line = text.count("\n", 0, block.start()) + 1
            output = following[2] if following and following[1] == "output" else None
            found.append(Example(f"{page}:{line}", block[1], block[2], output))
    return found


def write(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def build_python(code: str) -> list[str]:
    return [sys.executable, write(SCRATCH / "example.py", code)]


def build_js(code: str) -> list[str]:
    return ["node", write(SCRATCH / ("example.cjs" if "require(" in code else "example.mjs"), code)]


def build_go(code: str) -> list[str]:
    program = str(SCRATCH / "example-go")
    source = write(SCRATCH / "go" / "main.go", code)
    subprocess.run(["go", "build", "-o", program, source], cwd=ROOT / "bindings-go", check=True)
    return [program]


def build_rust(code: str) -> list[str]:
    crate = SCRATCH / "rust"
    write(crate / "Cargo.toml", CARGO_MANIFEST)
    write(crate / "src" / "main.rs", code)
    shutil.copy(ROOT / "Cargo.lock", crate)
    subprocess.run(["cargo", "build", "--quiet", "--release", "--target-dir", TARGET], cwd=crate, check=True)
    return [str(TARGET / "release" / "doc-examples")]


BUILDERS = {"python": build_python, "js": build_js, "go": build_go, "rust": build_rust}


def fault_of(example: Example) -> str | None:
    try:
        command = BUILDERS[example.language](example.code)
    except subprocess.CalledProcessError:
        return "it does not compile"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples" / "config", folder, dirs_exist_ok=True)
        env = {**os.environ, "DAGSTACK_ENV": "production"}
        run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=60, check=False)
    if run.returncode != 0:
        return f"it exits with {run.returncode}:\n{run.stderr}"
    if example.output is not None and run.stdout != example.output:
        return f"it prints:\n{run.stdout}"
    return None


def main() -> int:
    examples = [example for page in sys.argv[1:] for example in examples_in(Path(page))]
    failed = 0
    for example in examples:
        if fault := fault_of(example):
            failed += 1
            print(f"{example.place}: {fault}")
    print(f"{len(examples) - failed} passed, {failed} failed")
    return 1 if failed or not examples else 0


if __name__ == "__main__":
    sys.exit(main())
