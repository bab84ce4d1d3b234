"""Checks the built site: every link and anchor leads somewhere, and no page loads anything from another host."""

from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, file: Path) -> None:
        super().__init__()
        self.anchors: set[str] = set()
        self.links: set[tuple[str, str]] = set()
        self.feed(file.read_text())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name == "id":
                self.anchors.add(value)
            elif value and name in ("href", "src"):
                self.links.add((tag, value))


def faults_in(html: Path) -> Iterator[str]:
    """rustdoc checks its own pages, and the page for 404 has links that depend on where the site is served."""
    files = (file for file in html.rglob("*.html") if "rustdoc" not in file.parts and file.name != "404.html")
    pages = {file.resolve(): Page(file) for file in sorted(files)}
    # A broken link in the navigation is on every page, and is reported once.
    reported: set[tuple[Path, str]] = set()
    for file, page in pages.items():
        for tag, link in sorted(page.links):
            url, name = urlsplit(link), file.relative_to(html.resolve())
            if url.netloc and tag != "a":
                yield f"{name}: it loads {link} from another host"
            elif not url.scheme and not url.netloc:
                target = (file.parent / unquote(url.path)).resolve() if url.path else file
                lacks_anchor = url.fragment and target in pages and unquote(url.fragment) not in pages[target].anchors
                if (lacks_anchor or not target.exists()) and (target, url.fragment) not in reported:
                    reported.add((target, url.fragment))
                    yield f"{name}: the link to {link} leads nowhere"
