//! What a run really retrieved: the documents and pages in its tool results.

use std::collections::HashMap;

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use url::Url;

use super::citations::ANY_URL;
use crate::store::ToolExchange;

/// A model can make these print whatever it likes.
const ECHOING_TOOLS: [&str; 4] = ["python", "bash", "calculator", "sql"];

/// The texts that were shown under each name.
#[derive(Default)]
pub struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    pub fn of(exchanges: &[ToolExchange]) -> Self {
        let mut sources = Self::default();
        for ToolExchange { tool, arguments, result } in exchanges {
            if ECHOING_TOOLS.contains(&tool.as_str()) {
                continue;
            }
            let arguments: Value =
                arguments.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
            if let Some(url) = arguments["url"].as_str() {
                // The page's links were seen, but not what they lead to.
                let redirected = result.lines().nth(1).and_then(|line| line.strip_prefix("Redirected to: "));
                [url].into_iter().chain(redirected).for_each(|name| sources.add(name, result));
            } else if tool == "read_file" {
                let names = arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
                names.for_each(|name| sources.add(name, result));
            } else {
                sources.add_hits(result);
            }
        }
        sources
    }

    /// A document runs from a line `[title]` to the next. Any other paragraph is the snippet of the URLs in it.
    fn add_hits(&mut self, result: &str) {
        let mut documents: Vec<(&str, String)> = Vec::new();
        for paragraph in result.split("\n\n") {
            let title = paragraph.lines().next().and_then(|line| line.strip_prefix('[')?.strip_suffix(']'));
            // A JSON list on one line is no title.
            match (
                title.filter(|title| !title.starts_with(['{', '[']) && paragraph.contains('\n')),
                documents.last_mut(),
            ) {
                (Some(title), _) => documents.push((title, paragraph.into())),
                (None, Some((_, text))) => *text += &format!("\n{paragraph}"),
                (None, None) => ANY_URL.find_iter(paragraph).for_each(|url| self.add(url.as_str(), paragraph)),
            }
        }
        documents.iter().for_each(|(title, text)| self.add(title, text));
    }

    fn add(&mut self, name: &str, text: &str) {
        self.0.entry(key(name)).or_default().push(plain(text));
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(&key(name))
    }

    /// An ellipsis in `quote` stands for any text.
    pub fn says(&self, name: &str, quote: &str) -> bool {
        let quote = plain(quote);
        let pieces = || quote.split("...").map(|piece| piece.trim_matches([' ', '.', ',']));
        let mut texts = self.0.get(&key(name)).into_iter().flatten();
        texts.any(|text| pieces().try_fold(text.as_str(), |rest, piece| Some(rest.split_once(piece)?.1)).is_some())
    }
}

/// What two spellings of one source have in common.
pub fn key(name: &str) -> String {
    match Url::parse(name) {
        Ok(mut url) if url.has_host() => {
            url.set_fragment(None);
            url.as_str().trim_end_matches('/').into()
        }
        _ => plain(name),
    }
}

/// Without the differences of case, spacing and typography.
fn plain(text: &str) -> String {
    let text = text.nfkc().collect::<String>().to_lowercase().replace(['‘', '’', '“', '”', '"'], "'");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
