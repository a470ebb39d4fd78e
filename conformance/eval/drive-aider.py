"""Runs Aider on one fix, through its scripting interface: python drive-aider.py JOB_AS_JSON.

Aider's command line cannot set the number of attempts or confine the test command.
Its prompts, its edit format, its linter and its own loop are left as they are.
"""

import json
import shlex
import sys

import aider.commands
import aider.main


def main(job):
    read_only = [flag for path in job["readOnly"] for flag in ("--read", path)]
    coder = aider.main.main([*job["flags"], *read_only, *job["editable"]], return_coder=True)
    confine_commands(job["confine"])
    protect_other_files(coder, job["editable"])

    # This is the /test command, which adds the failing check's output to the chat.
    coder.commands.cmd_test(coder.test_cmd)
    attempts = Attempts(coder.commands.cmd_test, job["attempts"])
    coder.commands.cmd_test = attempts.check

    message = job["prompt"]
    while not attempts.over:
        coder.run(with_message=message)
        # Aider stops after a reply with no edit. That ends an attempt, but not the whole task.
        if not attempts.over:
            message = attempts.check(coder.test_cmd)


class Attempts:
    """Counts attempts as Frontier does: each ends with one run of the check."""

    def __init__(self, run_test, count):
        self.run_test = run_test
        self.left = count
        self.over = False

    def check(self, command):
        """Returns the failure for the model to fix, or None when no attempt is to follow."""
        failure = self.run_test(command)
        self.left -= 1
        self.over = not failure or self.left == 0
        return None if self.over else failure


def confine_commands(wrapper):
    run = aider.commands.run_cmd

    def run_confined(command, **options):
        return run(shlex.join([*wrapper, command]), **options)

    aider.commands.run_cmd = run_confined


def protect_other_files(coder, editable):
    # Aider drops a reply's edit in order to add a file that the reply mentions. Its own benchmark
    # turns that off for the tests in the same way.
    coder.ignore_mentions = set(coder.get_all_relative_files())
    coder.allowed_to_edit = lambda path: path in editable


main(json.loads(sys.argv[1]))
