"""Runs Python afresh, for what a process can choose only as it starts."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent


def python(*arguments, given=b"", **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment
    done = subprocess.run(command, input=given, capture_output=True, cwd=TESTS, env=environment)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout
