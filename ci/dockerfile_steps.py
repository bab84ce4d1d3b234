"""Follows an example's Dockerfile without Docker, and checks what its command prints.

Each stage is a folder, and this machine's tools stand in for those of its image. A stage from `scratch` is run as the
root of its own file system. Usage: dockerfile_steps.py DOCKERFILE [ARG=VALUE]...
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}


@dataclass
class Stage:
    image: str
    root: Path
    workdir: str = "/"
    variables: dict[str, str] = field(default_factory=dict)
    arguments: dict[str, str] = field(default_factory=dict)

    def path(self, name: str) -> Path:
        return self.root / os.path.join(self.workdir, name).lstrip("/")


def instructions(dockerfile: Path) -> Iterator[tuple[str, str]]:
    for line in dockerfile.read_text("utf-8").replace("\\\n", "").splitlines():
        if line and not line.startswith("#"):
            keyword, rest = line.split(" ", 1)
            yield keyword, rest


def copy(words: list[str], stage: Stage, stages: dict[str, Stage]) -> None:
    *patterns, destination = words
    if patterns[0].startswith("--from="):
        earlier = stages[patterns.pop(0).removeprefix("--from=")]
        # What the stage did not make comes with its image.
        sources = [earlier.path(name) if earlier.path(name).exists() else Path(name) for name in patterns]
    else:
        sources = []
        for pattern in patterns:
            sources += sorted(Path().glob(pattern)) or sys.exit(f"nothing matches {pattern}")
    stage.path(destination).mkdir(parents=True, exist_ok=True)
    for source in sources:
        if source.is_dir():
            shutil.copytree(source, stage.path(destination), symlinks=True, dirs_exist_ok=True)
        elif destination.endswith("/"):
            shutil.copy(source, stage.path(destination))
        else:
            sys.exit(f"COPY to {destination}: a file can only be copied into a folder")


def run(command: str, stage: Stage, scratch: Path) -> None:
    if command.startswith(("apk ", "apt-get ")):
        print(f"not run, as it installs the image's own packages: {command}")
        return
    # The user's module cache may hold an earlier build of this version, and must not be given this one.
    isolation = {"GOMODCACHE": str(scratch / "go-modules"), "GOFLAGS": "-modcacherw", "GOWORK": "off"}
    variables = {**os.environ, **isolation, **stage.arguments, **stage.variables, "PWD": str(stage.path("."))}
    subprocess.run(["sh", "-c", command], cwd=stage.path("."), env=variables, check=True)


def output_of(command: list[str], stage: Stage, architecture: str | None) -> str:
    if stage.image == "scratch":
        if architecture and PROCESSORS[architecture] != platform.machine():
            emulator = f"qemu-{PROCESSORS[architecture]}-static"
            shutil.copy(shutil.which(emulator) or sys.exit(f"{emulator} is not on PATH"), stage.root)
            command = [f"/{emulator}", *command]
        command = ["unshare", "--map-root-user", f"--root={stage.root}", f"--wd={stage.workdir}", *command]
    variables = {"PATH": os.environ["PATH"], **stage.variables}
    return subprocess.check_output(command, cwd=stage.path("."), env=variables, text=True)


def follow(dockerfile: Path, given: dict[str, str], scratch: Path) -> str:
    stages: dict[str, Stage] = {}
    for keyword, rest in instructions(dockerfile):
        words = rest.split()
        name, _, value = rest.partition("=")
        match keyword:
            case "FROM":
                image = next(word for word in words if not word.startswith("--"))
                stage = stages[words[-1]] = Stage(image, Path(tempfile.mkdtemp(dir=scratch)))
            case "WORKDIR":
                stage.workdir = rest
                stage.path(".").mkdir(parents=True, exist_ok=True)
            case "ARG":
                stage.arguments[name] = given.get(name, value)
            case "ENV":
                stage.variables[name] = value
            case "COPY":
                copy(words, stage, stages)
            case "RUN":
                run(rest, stage, scratch)
            case "USER":
                print(f"not run: USER {rest}")
            case "CMD":
                return output_of(json.loads(rest), stage, given.get("TARGETARCH"))
            case _:
                sys.exit(f"{dockerfile}: {keyword} cannot be followed without Docker")
    sys.exit(f"{dockerfile} has no CMD")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        printed = follow(Path(sys.argv[1]), dict(pair.split("=", 1) for pair in sys.argv[2:]), Path(folder))
    if printed != Path("examples/config/expected-output.txt").read_text("utf-8"):
        sys.exit(f"{sys.argv[1]} gives another output than the example's:\n{printed}")
    print(f"{sys.argv[1]}: its steps run the example")
