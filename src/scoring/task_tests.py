"""Runs a task's tests on an answer. The token is printed once at the start, and again with the outcome."""

from __future__ import annotations

import ast
import json
import os
import random
import re
import sys
import textwrap
import types

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


def statements(source: str) -> list[ast.stmt]:
    """Empty if the source does not compile."""
    try:
        compile(source, "<answer>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return []
    return ast.parse(source).body


def without_prose(block: str) -> str:
    start = re.search(r"^(def|class|import|from|async def) |^@", block, re.MULTILINE)
    if statements(block) or not start:
        return block
    code = block[start.start() :]
    sentence = re.search(r"\n\n[A-Z][a-z']* [`a-z]", code)
    return code[: sentence.start()] if sentence and not statements(code) else code


def program(blocks: list[str], prompt: str, entry_point: str | None) -> list[str]:
    """The sources to run, in order. Blocks that only show how to call the code are left out."""
    parsed = [(code, statements(code)) for code in map(without_prose, blocks)]
    useful = [(code, body) for code, body in parsed if any(isinstance(node, DEFINITIONS + IMPORTS) for node in body)]
    names = {node.name for _, body in useful for node in body if isinstance(node, DEFINITIONS)}
    if prompt and blocks and entry_point not in names:
        # A body alone. Trimming the answer may have taken its first line's indent.
        body = blocks[-1]
        for completion in (body, "    " + body, textwrap.indent(body, "    ")):
            if statements(source := prompt.rstrip("\n") + "\n" + completion):
                return [source]
    return [prompt] * bool(statements(prompt)) + ([code for code, _ in useful] or blocks[-1:])


def refuse_unreachable(tree: ast.Module) -> None:
    """A test that needs arguments, as from pytest, would never run, and an answer would pass without it."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        if isinstance(node, FUNCTIONS) and node.name.startswith("test") and node.name not in used:
            marked = any("parametrize" in ast.dump(mark) or "fixture" in ast.dump(mark) for mark in node.decorator_list)
            if marked or (needs_arguments(node.args) and not node.decorator_list):
                raise SyntaxError(f"{node.name} needs arguments, and nothing calls it")


def needs_arguments(arguments: ast.arguments) -> bool:
    return len(arguments.posonlyargs + arguments.args) > len(arguments.defaults)


def finish(result: object) -> None:
    """The body of an async test runs only when it is awaited."""
    if isinstance(result, types.CoroutineType):
        import asyncio

        asyncio.run(result)


def run_tests(source: str, scope: dict[str, object], entry_point: str | None) -> None:
    code = compile(source, "<tests>", "exec", dont_inherit=True)
    tree = ast.parse(source)
    refuse_unreachable(tree)
    defined = [node.name for node in tree.body if isinstance(node, DEFINITIONS)]
    if "unittest" in source:
        import unittest

        # It would exit; the cases are run below.
        vars(unittest)["main"] = lambda *_, **__: None
    scope["__name__"] = "__main__"
    exec(code, scope)
    for name in defined:
        test = scope[name]
        if isinstance(test, type):
            run_class(test)
        elif callable(test) and name == "check" and entry_point:
            finish(test(scope[entry_point]))
        elif isinstance(test, types.FunctionType) and name.startswith("test"):
            if test.__code__.co_argcount <= len(test.__defaults__ or ()):
                finish(test())


def run_class(case: type) -> None:
    import unittest

    if issubclass(case, unittest.TestCase):
        result = unittest.defaultTestLoader.loadTestsFromTestCase(case).run(unittest.TestResult())
        if not result.wasSuccessful():
            raise AssertionError(case.__name__)
    elif case.__name__.startswith("Test"):
        for name in dir(case):
            if name.startswith("test"):
                finish(getattr(case(), name)())


def main() -> None:
    job = json.load(sys.stdin.buffer)
    tests, blocks = job["tests"], job["blocks"]
    # What the answer prints must not crowd out the outcome.
    channel = os.dup(1)
    os.dup2(2, 1)

    def report(outcome: str) -> None:
        os.write(channel, f"{job['token']}{outcome}\n".encode())

    report("")
    solution = sys.modules["solution"] = types.ModuleType("solution")
    try:
        for source in program(blocks, tests["prompt"], tests["entry_point"]):
            exec(compile(source, "<answer>", "exec", dont_inherit=True), vars(solution))
        # Tests that draw their inputs must draw the same for every answer.
        random.seed(0)
        run_tests(tests["test"], vars(solution), tests["entry_point"])
    except (SyntaxError, ModuleNotFoundError) as error:
        report(f"{type(error).__name__}: {error}")
    else:
        report("passed")
    # A thread that the answer left running must not hold up the end.
    os._exit(0)


main()
