//! Arithmetic on exact fractions, so that 0.1 + 0.2 is 0.3.

mod number;
mod parser;

use futures::future::{BoxFuture, FutureExt, ready};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Tool, parse_arguments};

pub const NAME: &str = "calculator";

pub struct Calculator;

#[derive(Deserialize)]
struct Arguments {
    expression: String,
}

impl Tool for Calculator {
    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        "Evaluates an arithmetic expression exactly. Has + - * / // % ^, parentheses, pi, e, and abs, round, floor, \
         ceil, min, max, pow, sqrt, factorial, exp, ln, log, log2, log10, sin, cos, tan, asin, acos, atan."
    }

    fn parameters(&self) -> Value {
        json!({
            "type": "object",
            "properties": {"expression": {"type": "string", "description": "For example (2 + 3) * 4.5"}},
            "required": ["expression"],
        })
    }

    fn call<'a>(&'a self, arguments: &'a str) -> BoxFuture<'a, Result<String, String>> {
        ready(parse_arguments(arguments).and_then(|Arguments { expression }| evaluate(&expression))).boxed()
    }
}

/// The value in decimal. If that had to be rounded, a note in brackets follows it.
pub fn evaluate(expression: &str) -> Result<String, String> {
    parser::evaluate(expression).map(|number| number.to_string())
}
