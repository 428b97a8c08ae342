//! Fractions of bounded size, which remember whether they were ever rounded.

use std::{f64::consts, fmt};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

/// About 1,200 digits, which keeps every operation well under a millisecond.
const MAX_BITS: u64 = 4_096;
const TOO_LARGE: &str = "a number needs over 1,200 digits";
const DIVISION_BY_ZERO: &str = "division by zero";

pub type Outcome = Result<Number, String>;

#[derive(Clone)]
pub struct Number {
    value: BigRational,
    exact: bool,
}

impl Number {
    fn new(value: BigRational, exact: bool) -> Outcome {
        if bits(&value) > MAX_BITS { Err(TOO_LARGE.into()) } else { Ok(Self { value, exact }) }
    }

    fn rounded(value: f64) -> Outcome {
        Self::new(BigRational::from_float(value).ok_or("the result is undefined or too large")?, false)
    }

    /// `digits`, which may hold a point, times ten to the `exponent`.
    pub fn decimal(digits: &str, exponent: i16) -> Outcome {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let integer: BigInt = [whole, fraction].concat().parse().map_err(|_| format!("{digits} is not a number"))?;
        match i32::from(exponent) - fraction.len() as i32 {
            0 => Self::new(integer.into(), true),
            shift => Self::new(power_of_ten(shift)? * integer, true),
        }
    }

    pub fn negated(self) -> Self {
        Self { value: -self.value, ..self }
    }

    pub fn plus(self, other: Self) -> Outcome {
        Self::new(self.value + other.value, self.exact && other.exact)
    }

    pub fn minus(self, other: Self) -> Outcome {
        self.plus(other.negated())
    }

    pub fn times(self, other: Self) -> Outcome {
        Self::new(self.value * other.value, self.exact && other.exact)
    }

    pub fn over(self, other: Self) -> Outcome {
        if other.value.is_zero() {
            return Err(DIVISION_BY_ZERO.into());
        }
        Self::new(self.value / other.value, self.exact && other.exact)
    }

    pub fn quotient(self, other: Self) -> Outcome {
        self.over(other)?.map(BigRational::floor)
    }

    pub fn modulo(self, other: Self) -> Outcome {
        self.clone().minus(self.quotient(other.clone())?.times(other)?)
    }

    pub fn power(self, exponent: Self) -> Outcome {
        if self.value.is_zero() && exponent.value.is_negative() {
            return Err(DIVISION_BY_ZERO.into());
        }
        if let Some(whole) = exponent.value.numer().to_i32()
            && let Some(root) = exponent.value.denom().to_u32().and_then(|degree| self.exact_root(degree))
            && bits(&root).saturating_sub(1) * u64::from(whole.unsigned_abs()) <= MAX_BITS
            && let Ok(power) = Self::new(root.pow(whole), self.exact && exponent.exact)
        {
            return Ok(power);
        }
        let power = self.float().powf(exponent.float());
        if power == 0.0 && !self.value.is_zero() { Err(TOO_LARGE.into()) } else { Self::rounded(power) }
    }

    pub fn factorial(self) -> Outcome {
        let count = self
            .whole()
            .filter(|count| (0..=500).contains(count))
            .ok_or("factorial needs a whole number from 0 to 500")?;
        Self::new((1..=count).product::<BigInt>().into(), self.exact)
    }

    /// Applies a function, or with no arguments gives a constant.
    pub fn function(name: &str, arguments: &[Self]) -> Outcome {
        match (name, arguments) {
            ("pi", []) => Self::rounded(consts::PI),
            ("e", []) => Self::rounded(consts::E),
            ("abs", [x]) => x.map(Signed::abs),
            ("floor", [x]) => x.map(BigRational::floor),
            ("ceil", [x]) => x.map(BigRational::ceil),
            ("round", [x]) => x.map(BigRational::round),
            ("round", [x, places]) => {
                let scale = power_of_ten(places.whole().ok_or("round needs a whole number of places")?)?;
                x.map(|x| (x * &scale).round() / &scale)
            }
            ("min", [first, rest @ ..]) => {
                Ok(rest.iter().fold(first, |a, b| if b.value < a.value { b } else { a }).clone())
            }
            ("max", [first, rest @ ..]) => {
                Ok(rest.iter().fold(first, |a, b| if b.value > a.value { b } else { a }).clone())
            }
            ("pow", [x, y]) => x.clone().power(y.clone()),
            ("sqrt", [x]) => x.clone().power(Self::decimal("0.5", 0)?),
            ("factorial", [x]) => x.clone().factorial(),
            ("exp", [x]) => Self::rounded(x.float().exp()),
            ("ln" | "log", [x]) => Self::rounded(x.float().ln()),
            ("log", [x, base]) => Self::rounded(x.float().log(base.float())),
            ("log2", [x]) => Self::rounded(x.float().log2()),
            ("log10", [x]) => Self::rounded(x.float().log10()),
            ("sin", [x]) => Self::rounded(x.float().sin()),
            ("cos", [x]) => Self::rounded(x.float().cos()),
            ("tan", [x]) => Self::rounded(x.float().tan()),
            ("asin", [x]) => Self::rounded(x.float().asin()),
            ("acos", [x]) => Self::rounded(x.float().acos()),
            ("atan", [x]) => Self::rounded(x.float().atan()),
            (_, []) => Err(format!("there is no constant \"{name:.20}\"; give numbers, not variables")),
            _ => Err(format!("there is no function \"{name:.20}\" that takes {} argument(s)", arguments.len())),
        }
    }

    fn map(&self, apply: impl Fn(&BigRational) -> BigRational) -> Outcome {
        Self::new(apply(&self.value), self.exact)
    }

    fn float(&self) -> f64 {
        self.value.to_f64().unwrap_or(f64::NAN)
    }

    fn whole(&self) -> Option<i32> {
        self.value.is_integer().then(|| self.value.to_i32())?
    }

    fn exact_root(&self, degree: u32) -> Option<BigRational> {
        if degree > 64 || (self.value.is_negative() && degree.is_multiple_of(2)) {
            return None;
        }
        let root = |integer: &BigInt| Some(integer.nth_root(degree)).filter(|root| &root.pow(degree) == integer);
        Some(BigRational::new_raw(root(self.value.numer())?, root(self.value.denom())?))
    }
}

fn bits(value: &BigRational) -> u64 {
    value.numer().bits().max(value.denom().bits())
}

fn power_of_ten(exponent: i32) -> Result<BigRational, String> {
    if u64::from(exponent.unsigned_abs()) > MAX_BITS {
        return Err(TOO_LARGE.into());
    }
    Ok(BigRational::from(BigInt::from(10)).pow(exponent))
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MAX_EXACT_PLACES: usize = 40;
        const SIGNIFICANT_DIGITS: usize = 15;
        let (numerator, denominator) = (self.value.numer(), self.value.denom());
        if self.exact && denominator.is_one() {
            return write!(f, "{numerator}");
        }
        let scaled = |places: usize| &self.value * BigInt::from(10).pow(places as u32);
        let exact = self.exact && scaled(MAX_EXACT_PLACES).is_integer();
        let length = |integer: &BigInt| integer.magnitude().to_string().len();
        // Enough places for every significant digit, less those that turn out to be too many.
        let ample = SIGNIFICANT_DIGITS + length(denominator);
        let significant = (ample + SIGNIFICANT_DIGITS).saturating_sub(length(&scaled(ample).to_integer()));
        let places = if exact { MAX_EXACT_PLACES } else { significant };

        let digits = format!("{:0>1$}", scaled(places).round().numer().magnitude().to_string(), places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        write!(f, "{}{whole}", if numerator.is_negative() { "-" } else { "" })?;
        match fraction.trim_end_matches('0') {
            "" => {}
            fraction => write!(f, ".{fraction}")?,
        }
        match (exact, self.exact && bits(&self.value) <= 64) {
            (true, _) => Ok(()),
            (false, true) => write!(f, " (exactly {})", self.value),
            (false, false) => write!(f, " (rounded)"),
        }
    }
}
