"""The tool that both example agents have."""

import ast
import operator
from collections.abc import Callable

OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def calculator(expression: str) -> str:
    """Work out an expression of numbers, + - * / and brackets."""
    try:
        return f"{evaluate(ast.parse(expression.strip(), mode='eval').body):.15g}"
    except (ArithmeticError, SyntaxError, ValueError) as error:
        return f"Error: {error}"


def evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.UnaryOp(op=ast.USub()):
            return -evaluate(node.operand)
        case ast.BinOp() if type(node.op) in OPERATORS:
            return OPERATORS[type(node.op)](evaluate(node.left), evaluate(node.right))
    raise ValueError(f"{ast.unparse(node)} is not arithmetic")
