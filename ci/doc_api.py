"""Writes each package's API reference from its doc comments."""

import shutil
import subprocess
from pathlib import Path

import griffe
from doc_pages import ROOT
from doc_programs import TARGET, write

PYTHON_SOURCES = ROOT / "bindings-python" / "python"


def python_reference() -> str:
    """Names each public object once, in the shortest module that exports it. mkdocstrings fills in the rest."""
    package = griffe.load("dagstack", search_paths=[PYTHON_SOURCES], allow_inspection=False)["config"]
    modules = sorted(file.stem for file in (PYTHON_SOURCES / "dagstack" / "config").glob("[a-z]*.py"))
    lines = [
        "Most programs start with [`Config.load`](#dagstack.config.Config.load), and then call "
        "[`settings`](#dagstack.config.Reader.settings) or a getter such as "
        "[`get_int`](#dagstack.config.Reader.get_int)."
    ]
    seen: set[str] = set()
    for module in [package, *(package.modules[name] for name in modules)]:
        if names := sorted(set(map(str, module.exports or [])) - seen):
            seen.update(names)
            lines.append(f"## {module.path}")
            lines += (f"::: {module.path}.{name}\n    options: {{heading_level: 3}}" for name in names)
    return "\n\n".join(lines)


def node_reference() -> str:
    site = ROOT / "docs" / "site"
    subprocess.run([site / "node_modules" / ".bin" / "typedoc"], cwd=site, check=True)
    written = ROOT / ".build" / "site" / "typedoc"
    main, provider = ((written / name).read_text() for name in ("index.md", "openfeature.md"))
    text = f"{main}\n## @dagstack/config/openfeature\n\n{provider.partition('## Classes')[2]}"
    return text.replace("](index.md#", "](#")


def go_reference() -> str:
    module = ROOT / "bindings-go"
    command = ["go", "run", str(ROOT / "ci" / "doc_go_api.go"), ".", "vault", "ofprovider", "validate"]
    return subprocess.run(command, cwd=module, check=True, stdout=subprocess.PIPE, text=True).stdout


def rust_reference() -> str:
    return (
        "[Open the reference of the crate `dagstack-config`](rustdoc/dagstack_config/index.html).\n"
        "It is made by rustdoc, and has a search box of its own."
    )


REFERENCES = {"Python": python_reference, "Node": node_reference, "Go": go_reference, "Rust": rust_reference}


def write_references(pages: Path) -> None:
    for language, reference in REFERENCES.items():
        name = f"{language.lower()}.md"
        opening = f"This comes from the package's doc comments. To install and use it, see [{language}](../{name})."
        write(pages / "api" / name, f"# {language} API\n\n{opening}\n\n{reference()}\n")


def copy_rustdoc(html: Path) -> None:
    shutil.copytree(TARGET / "doc", html / "api" / "rustdoc", ignore=shutil.ignore_patterns(".*"))
