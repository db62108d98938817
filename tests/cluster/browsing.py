"""What a person does with a page and a terminal."""

import os
import re
import subprocess

from lab import programs
from lab.exporter import COMMAND, environment

LONG = 40_000
_CUT_OFF = """[document.documentElement, ...document.querySelectorAll("pre, td")]
    .filter((box) => box.scrollWidth > box.clientWidth || box.getBoundingClientRect().right > innerWidth)
    .map((box) => box.textContent.slice(0, 80))"""


def is_readable(page):
    """Whether nothing is cut off, on a phone or on a laptop."""
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 860})
        if page.evaluate(_CUT_OFF):
            return False
    return True


def accessible_names(page):
    return re.findall(r"button (.+)", page.locator("main").aria_snapshot())


def refresh(page):
    """As coming back to its tab does, which spares the wait for the next turn."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def copy(step):
    step.get_by_role("button", name="Copy").click()
    return step.page.evaluate("navigator.clipboard.readText()")


def paste(plane, command):
    """Into a shell that has no kubeconfig, so the command has to name the cluster itself."""
    path = os.pathsep.join(map(str, [programs.kubectl().parent, COMMAND.parent, os.environ["PATH"]]))
    variables = environment(PATH=path, HOME=str(plane.folder))
    assert "--kubeconfig=" in command
    result = subprocess.run(
        ["sh", "-c", command], cwd=plane.folder, env=variables, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout
