"""Checks that each package in dist/ carries the notices, and needs only musl, or no glibc newer than the one given."""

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
# Only a build for several platforms has these.
PLATFORM_PACKAGES = ["dagstack-node-addon-linux-*.tgz", "dagstack-config-cli-linux-*.tar.gz"]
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


def describe(code: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        command = ["readelf", "--wide", "--dynamic", "--dyn-syms", "--version-info", file.name]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def musl_faults(name: str, listing: str) -> Iterator[str]:
    is_static = Path(name).name == "dagstack-config"
    for library in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
        if is_static or library != "libc.so":
            yield f"{name} needs {library}"


def glibc_faults(name: str, listing: str, glibc: str) -> Iterator[str]:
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
    has_addons_beside = package.match("dagstack-config-*.tgz") and any(package.parent.glob(PLATFORM_PACKAGES[0]))
    if not linked and not has_addons_beside and not any(name.endswith(".a") for name in files):
        yield f"{package} holds no code for Linux"
    for name, code in linked.items():
        listing = describe(code)
        yield from musl_faults(name, listing) if "musl" in package.name else glibc_faults(name, listing, glibc)


def faults(glibc: str) -> Iterator[str]:
    for pattern in PACKAGES + PLATFORM_PACKAGES:
        packages = sorted(Path("dist").glob(pattern))
        if not packages and pattern in PACKAGES:
            yield f"dist/ has no {pattern}"
        for package in packages:
            yield from package_faults(package, glibc)


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1])) or None)
