//! Arithmetic on exact fractions, so that 0.1 + 0.2 is 0.3.

mod number;
mod parser;

use futures::future::{BoxFuture, FutureExt, ready};
use serde::Deserialize;
use serde_json::json;

use super::{BuiltIn, Call, Failure, Output, Tool};

pub const NAME: &str = "calculator";

pub const TOOL: BuiltIn = BuiltIn {
    name: NAME,
    description: "Evaluates an arithmetic expression exactly. Has + - * / // % ^, parentheses, pi, e, and abs, round, \
                  floor, ceil, min, max, pow, sqrt, factorial, exp, ln, log, log2, log10, sin, cos, tan, asin, acos, \
                  atan.",
    parameters: || {
        json!({
            "type": "object",
            "properties": {"expression": {"type": "string", "description": "For example (2 + 3) * 4.5"}},
            "required": ["expression"],
        })
    },
    build: |_| Ok(Box::new(Calculator)),
};

struct Calculator;

#[derive(Deserialize)]
struct Arguments {
    expression: String,
}

impl Tool for Calculator {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        ready(call.parse().and_then(|Arguments { expression }| Ok(evaluate(&expression)?.into()))).boxed()
    }
}

/// The value in decimal. If that had to be rounded, a note in brackets follows it.
pub fn evaluate(expression: &str) -> Result<String, String> {
    parser::evaluate(expression).map(|number| number.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_exact_or_say_that_they_are_not() {
        for (expression, value) in [
            ("0.1 + 0.2", "0.3"),
            ("-2^2 + 2**3**2 * 2^-1", "252"),
            ("2^100", "1267650600228229401496703205376"),
            ("-7 // 2 + -7 % 2", "-3"),
            ("-1.5e-3", "-0.0015"),
            ("round(2.675, 2) + max(1, 3!) + math.sqrt(1/4)", "9.18"),
            ("1/3", "0.333333333333333 (exactly 1/3)"),
            ("sqrt(2)", "1.4142135623731 (rounded)"),
        ] {
            assert_eq!(evaluate(expression).as_deref(), Ok(value), "{expression}");
        }
    }

    #[test]
    fn what_is_malformed_or_too_large_is_refused() {
        let (deep, long) = ("(".repeat(1_000), "1+".repeat(2_000));
        for (expression, cause) in [
            ("1/0", "zero"),
            ("0^-1", "zero"),
            ("9^9^9", "too large"),
            ("1e9999", "digits"),
            ("9999!", "500"),
            ("sqrt(-1)", "undefined"),
            ("1,000", "separators"),
            ("x + 1", "variables"),
            (&deep, "nested"),
            (&long, "bytes"),
        ] {
            assert!(evaluate(expression).unwrap_err().contains(cause), "{expression}");
        }
    }
}
