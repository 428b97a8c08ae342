"""Gives the AutoGen team one task, and prints the solver's last message."""

import asyncio
import json
import sys

from autogen_team import team

task = json.load(sys.stdin)
result = asyncio.run(team.run(task=task["prompt"]))
print([message for message in result.messages if message.source == "solver"][-1].to_text())
