//! JSON that PostgreSQL accepts.

use std::io;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::ser::{CharEscape, CompactFormatter, Formatter, Serializer};

/// `value` as JSON text. NUL, which no PostgreSQL text can hold, becomes U+FFFD.
pub fn json(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, WithoutNul)).expect("map keys are text");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// `value` as it will be read back, for comparing it with what was stored.
pub fn as_stored<T: Serialize + DeserializeOwned + Clone>(value: &T) -> T {
    serde_json::from_str(&json(value)).unwrap_or_else(|_| value.clone())
}

struct WithoutNul;

impl Formatter for WithoutNul {
    fn write_char_escape<W: ?Sized + io::Write>(&mut self, writer: &mut W, escape: CharEscape) -> io::Result<()> {
        match escape {
            CharEscape::AsciiControl(0) => writer.write_all("\u{fffd}".as_bytes()),
            other => CompactFormatter.write_char_escape(writer, other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nul_is_replaced_and_text_that_only_spells_it_is_not() {
        assert_eq!(json(&"a\0b \\u0000"), "\"a\u{fffd}b \\\\u0000\"");
    }
}
