"""Keeps a run from passing on another build of the loops than the one that it was meant to test."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

from samplecheck.model import tables

pytest.register_assert_rewrite("support")

LOADED = "interpreted" if tables.__file__.endswith(".py") else "compiled"


def pytest_addoption(parser):
    parser.addoption(
        "--loops",
        choices=["compiled", "interpreted"],
        help="fail unless the loops run this way; 'compiled' is waived without a C compiler",
    )


def pytest_configure(config):
    wanted = config.getoption("loops")
    if wanted not in (None, LOADED) and (wanted == "interpreted" or _can_compile()):
        raise pytest.UsageError(
            f"the loops should run {wanted}, but {tables.__file__} was loaded; try `make clean test`"
        )


def pytest_report_header():
    return f"samplecheck loops: {LOADED}"


def _can_compile():
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc"
    return shutil.which(compiler.split()[0]) and Path(sysconfig.get_path("include"), "Python.h").exists()
