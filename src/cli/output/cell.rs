//! One value of a table.

use jiff::Timestamp;

/// A table for people cuts longer text.
const LONGEST_EXCERPT: usize = 60;

#[derive(Clone)]
pub enum Cell {
    Missing,
    Text(String),
    /// Shown rounded or shortened; CSV has all of it.
    Brief {
        shown: String,
        whole: String,
    },
}

impl Cell {
    pub fn rate(rate: impl Into<Option<f64>>) -> Self {
        Self::number(rate, |rate| format!("{rate:.3}"))
    }

    pub fn usd(usd: impl Into<Option<f64>>) -> Self {
        Self::number(usd, crate::cli::figures::usd)
    }

    pub fn number(number: impl Into<Option<f64>>, show: impl FnOnce(f64) -> String) -> Self {
        number.into().map_or(Self::Missing, |number| Self::Brief { shown: show(number), whole: number.to_string() })
    }

    /// Text that may be long.
    pub fn excerpt(text: Option<&str>) -> Self {
        let Some(text) = text else { return Self::Missing };
        let mut shown = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = shown.char_indices().nth(LONGEST_EXCERPT) {
            shown.replace_range(end.., "…");
        }
        Self::Brief { shown, whole: text.into() }
    }

    pub fn shown(&self) -> String {
        match self {
            Self::Missing => "-".into(),
            Self::Text(shown) | Self::Brief { shown, .. } => shown.clone(),
        }
    }

    pub(super) fn whole(&self) -> &str {
        match self {
            Self::Missing => "",
            Self::Text(whole) | Self::Brief { whole, .. } => whole,
        }
    }
}

macro_rules! shown_as_it_is {
    ($($type:ty),*) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                Self::Text(value.to_string())
            }
        }
    )*};
}

shown_as_it_is!(String, &String, &str, bool, u32, u64, usize, i32, i64);

impl From<Timestamp> for Cell {
    fn from(time: Timestamp) -> Self {
        Self::Brief { shown: time.strftime("%Y-%m-%d %H:%M").to_string(), whole: time.to_string() }
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}
