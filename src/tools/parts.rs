//! Long text in parts that each fit a tool's output, so that a model can read all of it.

use std::{
    collections::VecDeque,
    marker::PhantomData,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::{Value, json};

/// Left free for the line that ends a part.
const FOOTER_BYTES: usize = 80;
const MIN_PART_BYTES: usize = 100;
const SHELF_SIZE: usize = 4;

pub fn parameter() -> Value {
    json!({"type": "integer", "description": "Which part to read, from 1 (the default)"})
}

pub struct LongText {
    /// Starts every part.
    heading: String,
    body: String,
}

/// The last few texts that the tool `T` read in a run, so that asking for a next part does not read one again.
pub struct Shelf<T>(Mutex<VecDeque<(String, Arc<LongText>)>>, PhantomData<T>);

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(Mutex::default(), PhantomData)
    }
}

impl<T> Shelf<T> {
    pub fn get(&self, key: &str) -> Option<Arc<LongText>> {
        let texts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        texts.iter().find(|(kept, _)| kept == key).map(|(_, text)| text.clone())
    }

    pub fn put(&self, key: &str, heading: String, body: String) -> Arc<LongText> {
        let text = Arc::new(LongText { heading, body });
        let mut texts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        texts.push_front((key.to_owned(), text.clone()));
        texts.truncate(SHELF_SIZE);
        text
    }
}

impl LongText {
    pub fn part(&self, number: Option<usize>, output_bytes: usize) -> Result<String, String> {
        let Self { heading, body } = self;
        let size = output_bytes.saturating_sub(heading.len() + FOOTER_BYTES).max(MIN_PART_BYTES);
        let parts: Vec<_> = split(body, size).collect();
        let (number, count) = (number.unwrap_or(1), parts.len());
        match number.checked_sub(1).and_then(|index| parts.get(index)) {
            _ if body.trim().is_empty() => Ok(format!("{heading}[It holds no text.]")),
            None => Err(format!("there is no part {number}; the parts are 1 to {count}")),
            Some(part) if count == 1 => Ok(format!("{heading}{part}")),
            Some(part) if number == count => Ok(format!("{heading}{part}\n[Part {number} of {count}.]")),
            Some(part) => {
                Ok(format!("{heading}{part}\n[Part {number} of {count}. Ask for part {} to go on.]", number + 1))
            }
        }
    }
}

/// Pieces of at most `size` bytes that add up to `text`. One ends at a line, a sentence or a word if it can.
pub fn split(mut text: &str, size: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let room = &text[..text.floor_char_boundary(size)];
        let after = |mark: &str| room.rfind(mark).map(|at| at + mark.len()).filter(|end| *end > size / 2);
        let end = ["\n", ". ", " "].into_iter().find_map(after).filter(|_| text.len() > size);
        let piece;
        (piece, text) = text.split_at(end.unwrap_or(room.len()));
        (!piece.is_empty()).then_some(piece)
    })
}
