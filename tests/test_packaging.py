"""The versions that the package asks for."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.servers import ROOT


def specifiers(lines):
    requirements = (Requirement(line) for line in lines if line and not line.startswith("#"))
    return {canonicalize_name(each.name): each.specifier for each in requirements}


def test_the_bounds_admit_every_pin():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    bounds = specifiers(project["dependencies"])
    pins = specifiers((ROOT / "constraints.txt").read_text().splitlines())
    assert bounds.keys() <= pins.keys()
    for name, bound in bounds.items():
        (pin,) = pins[name]
        assert pin.operator == "==", name
        assert pin.version in bound, name
