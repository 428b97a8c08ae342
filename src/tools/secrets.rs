//! Keeps the values of Secrets out of what is stored.

/// A shorter value could be in any text by chance.
const MIN_SECRET_BYTES: usize = 6;

pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let values = values.into_iter().map(|value| value.trim().to_owned());
        Self(values.filter(|value| value.len() >= MIN_SECRET_BYTES).collect())
    }

    pub fn hide(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| text.replace(secret, "[secret]"))
    }
}
