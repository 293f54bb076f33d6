"""`make test-oldest` tests the releases that the project declares, and no later ones."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parent.parent


def versions(requirements, operator):
    return {
        requirement.name: Version(bound.version)
        for requirement in map(Requirement, requirements)
        for bound in requirement.specifier
        if bound.operator == operator
    }


def test_the_oldest_group_has_each_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (cmake,) = re.findall(r"VERSION (\d+\.\d+)\.\.\.", (ROOT / "CMakeLists.txt").read_text())
    declared = project["project"]["dependencies"] + project["build-system"]["requires"]
    bounds = versions([*declared, f"cmake>={cmake}"], ">=")
    assert len(bounds) == len(declared) + 1
    assert versions(project["dependency-groups"]["oldest"], "==") == bounds
