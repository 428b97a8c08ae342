//! A web page as text, with each link's target beside its words.

use anyhow::Result;
use html2text::render::RichAnnotation;

/// Wide enough that paragraphs are not wrapped.
const COLUMNS: usize = 100_000;
const CELL_BORDER: char = '│';

pub fn text(content: &[u8]) -> Result<String> {
    let mut text = String::new();
    for line in html2text::config::rich().allow_width_overflow().lines_from_read(content, COLUMNS)? {
        let mut shown = String::new();
        let mut pieces = line.tagged_strings().peekable();
        while let Some(piece) = pieces.next() {
            shown += &piece.s;
            let mut goes_on = |target: &&str| pieces.peek().is_some_and(|next| link(&next.tag) == Some(target));
            if let Some(target) = link(&piece.tag).filter(|target| !goes_on(target) && !piece.s.trim().is_empty()) {
                shown += &format!(" <{target}>");
            }
        }
        // Rules and padding cost tokens and say nothing.
        if shown.is_empty() || !shown.chars().all(|c| c.is_whitespace() || ('─'..='╿').contains(&c)) {
            let cells: Vec<_> = shown.split(CELL_BORDER).map(str::trim_end).collect();
            text.extend([&cells.join(" | "), "\n"]);
        }
    }
    Ok(text)
}

/// A link within the page is of no use to a model.
fn link(tags: &[RichAnnotation]) -> Option<&str> {
    tags.iter().find_map(|tag| match tag {
        RichAnnotation::Link(target) if !target.starts_with('#') => Some(target.as_str()),
        _ => None,
    })
}
