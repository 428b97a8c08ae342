//! Evaluates as it reads, with Python's precedence.

use super::number::{Number, Outcome};

const MAX_BYTES: usize = 2_000;
const MAX_DEPTH: u32 = 64;

type Operator = (&'static str, fn(Number, Number) -> Outcome);

const SUMS: &[Operator] = &[("+", Number::plus), ("-", Number::minus), ("−", Number::minus)];
const PRODUCTS: &[Operator] = &[
    ("*", Number::times),
    ("×", Number::times),
    ("//", Number::quotient),
    ("/", Number::over),
    ("÷", Number::over),
    ("%", Number::modulo),
];

pub fn evaluate(expression: &str) -> Outcome {
    if expression.len() > MAX_BYTES {
        return Err(format!("the expression is over {MAX_BYTES} bytes; work it out in steps"));
    }
    let mut parser = Parser { rest: expression, depth: 0 };
    let value = parser.sum()?;
    if parser.rest.trim().is_empty() { Ok(value) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Outcome {
        self.chain(SUMS, |parser| parser.chain(PRODUCTS, Self::signed))
    }

    fn chain(&mut self, operators: &[Operator], operand: fn(&mut Self) -> Outcome) -> Outcome {
        let mut value = operand(self)?;
        while let Some((_, apply)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            value = apply(value, operand(self)?)?;
        }
        Ok(value)
    }

    /// Every kind of nesting passes through here.
    fn signed(&mut self) -> Outcome {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("the expression is nested over {MAX_DEPTH} deep; work it out in steps"));
        }
        let value = if self.eat("-") || self.eat("−") {
            self.signed().map(Number::negated)
        } else if self.eat("+") {
            self.signed()
        } else {
            self.power()
        };
        self.depth -= 1;
        value
    }

    fn power(&mut self) -> Outcome {
        let mut base = self.atom()?;
        if self.eat("!") {
            base = base.factorial()?;
        }
        if self.eat("^") || self.eat("**") { base.power(self.signed()?) } else { Ok(base) }
    }

    fn atom(&mut self) -> Outcome {
        if self.eat("(") {
            let value = self.sum()?;
            return self.close().map(|()| value);
        }
        match self.rest.chars().next() {
            Some('0'..='9' | '.') => self.number(),
            Some(letter) if letter.is_ascii_alphabetic() => self.named(),
            _ => Err(self.expected("a number")),
        }
    }

    fn number(&mut self) -> Outcome {
        let digits = self.take(|c| c.is_ascii_digit() || c == '.');
        let Some(exponent) = self.rest.strip_prefix(['e', 'E']) else { return Number::decimal(digits, 0) };
        self.rest = exponent;
        let sign = self.take(|c| c == '+' || c == '-');
        let exponent = format!("{sign}{}", self.take(|c| c.is_ascii_digit()));
        Number::decimal(digits, exponent.parse().map_err(|_| format!("{digits}e{exponent} is not a usable number"))?)
    }

    fn named(&mut self) -> Outcome {
        let name = self.take(|c| c.is_ascii_alphanumeric() || c == '.').to_ascii_lowercase();
        let mut arguments = Vec::new();
        if self.eat("(") {
            arguments.push(self.sum()?);
            while self.eat(",") {
                arguments.push(self.sum()?);
            }
            self.close()?;
        }
        Number::function(name.trim_start_matches("math."), &arguments)
    }

    fn close(&mut self) -> Result<(), String> {
        if self.eat(")") { Ok(()) } else { Err(self.expected("an operator or )")) }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, wanted: fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at \"{rest:.20}\"; write numbers without units or thousands separators"),
        }
    }
}
