"""A MkDocs hook that makes the README, which lies outside docs/, the site's front page."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    readme = readme.replace("](docs/", "](")
    readme = readme.replace("](LICENSE)", "](LICENSE.txt)")  # a browser shows a .txt file, and downloads others
    files.append(File.generated(config, "index.md", content=readme))
    files.append(File.generated(config, "LICENSE.txt", abs_src_path=str(ROOT / "LICENSE")))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace("../README.md", "index.md")
