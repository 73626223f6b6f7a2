"""Outside programs that only some tests need."""

import os
import shutil
import subprocess

import pytest


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            skip = pytest.fail if os.environ.get("COGNIMAT_REQUIRE_TOOLS") else pytest.skip
            skip(f"{program} is not on PATH")


def run(*command, cwd):
    """Its `stdout` has both streams."""
    return subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1200
    )
