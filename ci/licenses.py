"""`check` holds the licences of the dependencies to an allow-list. `notices` prints those that the packages carry."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ALLOWED = {
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Zlib",
}
PACKAGED_CRATES = ["dagstack-config-cli", "dagstack-config-ffi", "dagstack-config-node", "dagstack-config-python"]
TARGETS = [
    "aarch64-apple-darwin",
    "aarch64-unknown-linux-gnu",
    "aarch64-unknown-linux-musl",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-gnu",
    "x86_64-pc-windows-gnullvm",
    "x86_64-pc-windows-msvc",
    "x86_64-unknown-linux-gnu",
    "x86_64-unknown-linux-musl",
]
# A Go module declares no licence, so its file is recognised by a phrase.
PHRASES = {
    "Apache-2.0": "Apache License Version 2.0, January 2004",
    "BSD-3-Clause": "may be used to endorse or promote products derived from this software",
    "MIT": "Permission is hereby granted, free of charge",
}
LICENSE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice)([-_][\w.-]+|\.(md|txt|mit|apache2))?", re.IGNORECASE)
INTRODUCTION = """\
The packages of dagstack-config each hold compiled code from some of the works below.

They also hold parts of Rust's standard library (MIT OR Apache-2.0), of LLVM's run-time libraries (Apache-2.0 WITH
LLVM-exception), and SQLite, which is in the public domain. The text of Apache-2.0 is in the file LICENSE.
"""

Crate = dict[str, Any]


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def is_allowed(expression: str) -> bool:
    """Evaluates an SPDX expression, in which AND binds more tightly than OR. Older crates write OR as a slash."""
    while group := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(group[0], "MIT" if is_allowed(group[1]) else "refused")
    choices = re.split(" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in choice.split(" AND ")) for choice in choices)


def crates(*selection: str) -> list[Crate]:
    options = [f"--package={name}" for name in PACKAGED_CRATES] + [f"--target={target}" for target in TARGETS]
    tree = run("cargo", "tree", "--locked", "--prefix=none", *options, *selection)
    used = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    known = json.loads(run("cargo", "metadata", "--locked", "--all-features", "--format-version=1"))["packages"]
    return [crate for crate in known if crate["source"] and (crate["name"], crate["version"]) in used]


def license_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if LICENSE_FILE.fullmatch(path.name) and path.is_file())


def rust_licenses() -> Iterator[tuple[str, str]]:
    for crate in crates("--edges=normal,build", "--package=dagstack-config", "--all-features"):
        yield crate["name"], crate["license"] or "unknown"


def npm_licenses() -> Iterator[tuple[str, str]]:
    for lock in ("package-lock.json", "server/console/package-lock.json"):
        for path, package in json.loads(Path(lock).read_bytes())["packages"].items():
            if path and not package.get("dev"):
                yield path, package.get("license", "unknown")


def go_licenses() -> Iterator[tuple[str, str]]:
    template = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}"
    for line in sorted(set(run("go", "list", "-C", "bindings-go", "-deps", "-f", template, "./...").splitlines())):
        name, folder = line.split(" ", 1)
        text = " ".join(word for path in Path(folder).glob("LICENSE*") for word in path.read_text("utf-8").split())
        yield name, " AND ".join(known for known, phrase in PHRASES.items() if phrase in text) or "unknown"


def check() -> None:
    faults = []
    for language, found in (("Rust", rust_licenses()), ("npm", npm_licenses()), ("Go", go_licenses())):
        licenses = list(found)
        print(f"licences: {len(licenses)} {language} dependencies")
        faults += [f"{name}: {spdx} is not allowed" for name, spdx in licenses if not is_allowed(spdx)]
        if not licenses:
            faults.append(f"no {language} dependency was found")
    if faults:
        sys.exit("\n".join(faults))


def license_texts(crate: Crate) -> list[str]:
    if files := license_files(Path(crate["manifest_path"]).parent):
        return [path.read_text("utf-8").strip() for path in files]
    holders = ", ".join(re.sub(" <.*>", "", author) for author in crate["authors"]) or "its authors"
    return [
        f"Copyright {holders}, {crate['repository']}\n"
        f"Licensed under {crate['license']}, whose terms are given elsewhere in this file. The crate has no copy."
    ]


def notices() -> None:
    # Copies that differ only in their spacing are printed once.
    texts: dict[str, tuple[str, list[str]]] = {}
    for crate in crates("--edges=normal,no-proc-macro"):
        for text in license_texts(crate):
            _, names = texts.setdefault("".join(text.split()), (text, []))
            names.append(f"{crate['name']} {crate['version']} ({crate['license']})")
    sections = ["\n".join([*dict.fromkeys(names), "", text, ""]) for text, names in texts.values()]
    console = Path("server/console/dist/licenses.txt").read_text("utf-8")
    sys.stdout.buffer.write(f"\n{'-' * 80}\n".join([INTRODUCTION, *sections, console]).encode())


if __name__ == "__main__":
    {"check": check, "notices": notices}[sys.argv[1]]()
