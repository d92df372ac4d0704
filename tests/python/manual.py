"""Following the manual's examples as a reader would."""

import re
import shlex

from fdsc.cli import main

# These need a cluster, or scans of a physical phantom.
RUNNABLE = re.compile(r"^fdsc (?!.*--(?:scheduler|insert)).*", re.MULTILINE)


def steps(page):
    """Yield a page's Python blocks and fdsc commands, in order."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    for language, block in blocks:
        if language == "python":
            yield block
        elif language == "sh":
            yield from RUNNABLE.findall(block)


def is_command(step):
    return step.startswith("fdsc ")


def run(step, names):
    """Take a step in the working folder. A page's Python blocks share `names`."""
    if is_command(step):
        assert main(shlex.split(step, comments=True)[1:]) == 0, step
    else:
        exec(step, names)
