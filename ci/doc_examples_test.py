"""Shows that the manual's runner fails when it should, before its verdict is trusted."""

import subprocess
import sys
from pathlib import Path

import pytest

SOUND = "# Title\n\n[up](#title)\n\n```console\n$ echo one two\none …\n```\n"


def verdict(folder: Path, text: str) -> subprocess.CompletedProcess[str]:
    (folder / "page.md").write_text(text)
    command = [sys.executable, str(Path(__file__).with_name("doc_examples.py")), "plain", "page.md"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_a_sound_page_passes(tmp_path: Path) -> None:
    assert verdict(tmp_path, SOUND + "```toml sketch\na = 1\n```\n").returncode == 0


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("```toml\na = 1\n```", "nothing runs this block"),
        ("- item\n  ```\n  a\n  ```", "nothing runs this block"),
        ("```output\na\n```", "nothing runs this block"),
        ("```sh skech\ntrue\n```", "unknown marks: skech"),
        ("```yaml file=a.yaml\na: 1\n```", "no later block uses a.yaml"),
        ("```sh ci\nmake nothing\n```", ".ci/run does not run: make nothing"),
        ("```python\npass\n```", "needs an `output` block"),
        ("```python\nprint(1)\n```\n```output\n2\n```", "it prints:\n1"),
        ("```python\nprint(1); exit(3)\n```\n```output\n1\n```", "exit status 3"),
        ("```console\n$ echo 1; echo 2\n1…\n```", "prints:\n1\n2"),
        ("```sh\nfalse\ntrue\n```", "failed: false"),
        ("[gone](#gone)", "leads nowhere"),
        ("[gone](gone.md)", "leads nowhere"),
    ],
)
def test_a_faulty_page_fails(tmp_path: Path, text: str, fault: str) -> None:
    run = verdict(tmp_path, f"{SOUND}\n{text}\n")
    assert run.returncode == 1
    assert fault in run.stdout
