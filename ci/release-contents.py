"""Checks that each package in dist/ carries the notices, and needs no glibc newer than the one given."""

import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

PACKAGES = [
    "dagstack_config-*linux*.whl",
    "dagstack_config_cli-*linux*.whl",
    "dagstack-config-*.tgz",
    "goproxy/**/*.zip",
]
NOTICES = ["LICENSE", "LICENSE-THIRD-PARTY"]
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt|util|gcc_s)\.so\.\d|ld-linux.*")
# What the process that loads the code provides.
HOST_SYMBOL = re.compile(r"_?Py|napi_|node_api_")


def members(package: Path) -> dict[str, bytes]:
    if zipfile.is_zipfile(package):
        with zipfile.ZipFile(package) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(package) as tar:
        return {member.name: file.read() for member in tar if (file := tar.extractfile(member))}


def version(text: str) -> list[int]:
    return [int(part) for part in text.split(".")]


def code_faults(name: str, code: bytes, glibc: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        command = ["readelf", "--wide", "--dynamic", "--dyn-syms", "--version-info", file.name]
        listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    newest = max(re.findall(r"Name: GLIBC_([\d.]+)", listing), key=version)
    print(f"{name} needs glibc {newest}")
    if version(newest) > version(glibc):
        yield f"{name} needs glibc {newest}, which is newer than {glibc}"
    for feature in re.findall(r"Name: (GLIBC_[A-Z]\w+)", listing):
        yield f"{name} needs {feature}"
    for library in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
        if not SYSTEM_LIBRARY.fullmatch(library):
            yield f"{name} needs {library}"
    # The linker leaves a function that the old glibc lacks without a version, for the loader to miss.
    for symbol in re.findall(r"GLOBAL +DEFAULT +UND ([^@\s]+)$", listing, re.MULTILINE):
        if not HOST_SYMBOL.match(symbol):
            yield f"{name} needs {symbol}, which glibc {glibc} does not have"


def package_faults(package: Path, glibc: str) -> Iterator[str]:
    files = members(package)
    for notice in NOTICES:
        if not any(Path(name).name == notice and text == Path(notice).read_bytes() for name, text in files.items()):
            yield f"{package} lacks {notice}"
    linked = {name: code for name, code in files.items() if code.startswith(b"\x7fELF")}
    # Go's library is static, so ci/release-old-glibc.sh links it to find out.
    if not linked and not any(name.endswith(".a") for name in files):
        yield f"{package} holds no code for Linux"
    for name, code in linked.items():
        yield from code_faults(name, code, glibc)


def faults(glibc: str) -> Iterator[str]:
    for pattern in PACKAGES:
        packages = sorted(Path("dist").glob(pattern))
        if not packages:
            yield f"dist/ has no {pattern}"
        for package in packages:
            yield from package_faults(package, glibc)


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1])) or None)
