"""The docs' examples run, and their links lead somewhere.

A page's `pycon`, `python`, `sh` and `console` blocks run in turn, in a folder that looks like a
clone. A comment on the line above a block can say otherwise:

    <!-- not run: WHY -->
    <!-- apart: WHY -->     It runs in a test of its own.
    <!-- needs: MODULE -->  So do the blocks that need one module, if that is installed.
    <!-- file: NAME -->     It is saved under this name.
"""

import doctest
import re
import shlex
from pathlib import Path

import public_names
import pytest
from typer.testing import CliRunner

from pixgraph._src.cli.main import app

ROOT = Path(__file__).resolve().parent.parent
PAGES = {
    str(page.relative_to(ROOT)): page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"(?ms)^(?:<!-- ([\w ]+): ([^\n]+) -->\n)?```(\w*)\n(.*?)^```$")
INSTALLING = ("pip", "source")


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text("utf-8"), line
    if program in ("make", *INSTALLING):
        return ""
    assert program == "pixgraph", f"Mark this as not run: {line}"
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.output


def run_sh(code, _):
    for line in filter(None, code.replace("\\\n", "").splitlines()):
        run_command(line)


def run_console(code, _):
    for session in re.split(r"(?m)^\$ ", code.replace("\\\n", ""))[1:]:
        line, _, shown = session.partition("\n")
        output = run_command(line)
        assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), output


def run_pycon(code, names):
    test = doctest.DocTestParser().get_doctest(code, {}, "the example", None, None)
    test.globs = names
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    assert runner.run(test, clear_globs=False).failed == 0


RUNNERS = {"sh": run_sh, "console": run_console, "pycon": run_pycon, "python": exec}


def examples():
    for page, text in PAGES.items():
        groups = {}
        for mark, value, language, code in BLOCK.findall(text):
            if mark == "file" or (language in RUNNERS and mark != "not run"):
                block = value if mark == "file" else None, language, code
                needed = value if mark == "needs" else "pixgraph"
                groups.setdefault((needed, mark == "apart" and code), []).append(block)
        for (needed, _), blocks in groups.items():
            marks = [pytest.mark.tensorflow] * (needed == "tensorflow")
            yield pytest.param(needed, blocks, id=f"{page}-{needed}", marks=marks)


@pytest.mark.parametrize(("needed", "blocks"), list(examples()))
def test_examples(needed, blocks, tmp_path, monkeypatch, request):
    request.getfixturevalue("tf") if needed == "tensorflow" else pytest.importorskip(needed)
    monkeypatch.chdir(tmp_path)
    for folder in ("docs", "examples", "tests"):
        Path(folder).symlink_to(ROOT / folder)
    names = {}
    for file, language, code in blocks:
        if file:
            Path(file).write_text(code, "utf-8")
        else:
            RUNNERS[language](code, names)


def prose(text):
    return BLOCK.sub("", text)


def test_no_command_escapes_the_test_by_being_indented():
    assert not [page for page, text in PAGES.items() if "\n\n    pixgraph " in prose(text)]


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", prose(text))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yield the file and the anchor of each link within the project."""
    text = re.sub(r"`[^`]*`", "", prose(PAGES[page]))
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        yield ((ROOT / page).parent / target).resolve() if target else ROOT / page, anchor


def test_links_lead_somewhere():
    assert not [
        f"{page}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file.read_text("utf-8")))
    ]


def test_the_readme_lists_every_page():
    assert not set(ROOT.glob("docs/*.md")) - {file for file, _ in links("README.md")}


def test_every_flag_is_documented():
    listed = public_names.LIST.read_text("utf-8")
    flags = set(re.findall(r"(?m)^pixgraph (?!saved_model_cli)\w* ?(--.*)", listed))
    assert flags - set(re.findall(r"--[\w-]+", "".join(PAGES.values()))) == {"--exif"}  # A default.
