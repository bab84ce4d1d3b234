"""Builds a program of the manual against the checkout, and gives the command that runs it.

A Go or Rust program also gets each `*_gen` file that an earlier block has generated in the page's folder.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doc_pages import ROOT

# Inside the checkout, so that Node resolves the package by its own name.
SCRATCH = ROOT / ".build" / "doc-examples"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))

CARGO_MANIFEST = f"""
[package]
name = "doc-examples"
edition = "2024"

[dependencies]
dagstack-config = {{ path = "{ROOT / "core"}", features = ["remote", "store"] }}
dagstack-config-shared-features = {{ path = "{ROOT / "ci" / "shared-features"}" }}
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"

[profile.release.package.dagstack-config]
opt-level = 0

[workspace]
"""


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Every program is built in the same folder, so two runs in one checkout must take turns."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with open(SCRATCH / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def build_python(code: str, folder: Path) -> list[str]:
    return [sys.executable, write(SCRATCH / "example.py", code)]


def build_js(code: str, folder: Path) -> list[str]:
    return ["node", write(SCRATCH / ("example.cjs" if "require(" in code else "example.mjs"), code)]


def build_go(code: str, folder: Path) -> list[str]:
    program = str(SCRATCH / "example-go")
    source = write(SCRATCH / "go" / "main.go", code)
    generated = [shutil.copy(file, SCRATCH / "go") for file in folder.glob("*_gen.go")]
    subprocess.run(["go", "build", "-o", program, source, *generated], cwd=ROOT / "bindings-go", check=True)
    return [program]


def build_rust(code: str, folder: Path) -> list[str]:
    crate = SCRATCH / "rust"
    write(crate / "Cargo.toml", CARGO_MANIFEST)
    write(crate / "src" / "main.rs", code)
    for file in folder.glob("*_gen.rs"):
        shutil.copy(file, crate / "src")
    shutil.copy(ROOT / "Cargo.lock", crate)
    subprocess.run(["cargo", "build", "--quiet", "--release", "--target-dir", TARGET], cwd=crate, check=True)
    return [str(TARGET / "release" / "doc-examples")]


BUILDERS = {"python": build_python, "js": build_js, "go": build_go, "rust": build_rust}
