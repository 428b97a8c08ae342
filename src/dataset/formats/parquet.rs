//! Parquet, a row group at a time.

use std::io::{self, Read};

use parquet::{
    file::reader::SerializedFileReader,
    record::{Field, Row},
};
use serde_json::Value;

use super::{Fault, Take, unreadable};

pub fn read(mut content: impl Read, take: Take) -> Result<(), Fault> {
    // Its index is at its end, so it cannot be read as a stream.
    let copy = tempfile::tempfile().and_then(|mut copy| io::copy(&mut content, &mut copy).map(|_| copy));
    let reader = SerializedFileReader::new(copy.map_err(|error| Fault::whole(unreadable(error)))?)
        .map_err(|error| Fault::whole(format!("{error}; is it cut short, or a Git LFS pointer?")))?;
    for (number, row) in (1..).zip(reader) {
        let row = row.map_err(|error| format!("{error}; export it again, with Snappy, gzip or Zstandard"));
        row.and_then(|row| take(number, object(&row))).map_err(|problem| Fault::at(number, problem))?;
    }
    Ok(())
}

fn object(row: &Row) -> Value {
    row.get_column_iter().map(|(name, field)| (name.clone(), value(field))).collect()
}

fn value(field: &Field) -> Value {
    match field {
        // Widened as it is, 3.14 would become 3.140000104904175.
        Field::Float(number) => number.to_string().parse::<f64>().ok().into(),
        // Some writers do not mark their text as text.
        Field::Bytes(bytes) if let Ok(text) = bytes.as_utf8() => text.into(),
        Field::Group(row) => object(row),
        Field::ListInternal(list) => list.elements().iter().map(value).collect(),
        other => other.to_json_value(),
    }
}
