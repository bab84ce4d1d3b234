"""Shows that the site's pages are converted as promised, and that its check fails when it should."""

from pathlib import Path

import pytest
from doc_markdown import for_site
from doc_site_links import faults_in


def blocks(*openings: str) -> str:
    return for_site("".join(f"```{opening}\ncode\n```\n\n" for opening in openings), str)


def test_blocks_in_different_languages_become_tabs_with_their_output() -> None:
    python, node = blocks("python", "output", "js needs=etcd").split('=== "Node"')
    assert python.startswith('=== "Python"')
    assert '    ```text title="Output"' in python
    assert node.startswith("\n\n    ```js\n")


@pytest.mark.parametrize("openings", [("python", "python"), ("yaml", "go"), ("python", "sh", "go")])
def test_other_blocks_stay_apart(openings: tuple[str, ...]) -> None:
    assert "===" not in blocks(*openings)


def test_only_a_file_name_is_shown_of_the_marks() -> None:
    assert blocks("yaml file=a.yaml needs=etcd").startswith('```yaml title="a.yaml"\n')


def test_links_are_rewritten_outside_code() -> None:
    assert for_site("[a](b) `f[T](x)` [c](https://d)", str.upper) == "[a](B) `f[T](x)` [c](https://d)\n"


@pytest.mark.parametrize(
    ("html", "faults"),
    [
        ('<a href="other.html#here"></a><a href="https://example.com"></a>', []),
        ('<a href="gone.html"></a>', ["page.html: the link to gone.html leads nowhere"]),
        ('<a href="other.html#gone"></a>', ["page.html: the link to other.html#gone leads nowhere"]),
        ('<img src="//example.com/a.png">', ["page.html: it loads //example.com/a.png from another host"]),
    ],
)
def test_the_check_finds_each_fault(tmp_path: Path, html: str, faults: list[str]) -> None:
    (tmp_path / "other.html").write_text('<h1 id="here"></h1>')
    (tmp_path / "page.html").write_text(html)
    assert list(faults_in(tmp_path)) == faults
