import re
import runpy
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def test_the_generated_pages_are_current():
    for name, text in runpy.run_path(str(REPOSITORY / "docs" / "generate.py"))["pages"]().items():
        assert (REPOSITORY / "docs" / name).read_text(encoding="utf-8") == text, "run `make docs`"


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    pages = list(REPOSITORY.glob("docs/*.md"))
    for page in REPOSITORY / "README.md", *pages:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in pages if f"docs/{page.name}" not in readme] == []
