//! GitHub's Markdown, in which no text can become a link, an image, a tag or another cell.

use std::sync::LazyLock;

use regex::Regex;

use super::{Block, Table};
use crate::cli::terminal;

/// An underscore inside a word has no meaning. Bare addresses become links, unless they are broken up.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\\`*\[\]<>|~&$]|\b_+|_+\b|://|(?i:www)\.|^[-+=#]|^\d+[.)]( |$)").expect("the pattern is valid")
});

pub(super) fn block(block: &Block) -> String {
    match block {
        Block::Heading(heading) => format!("### {}", text(heading)),
        Block::Text(words) => text(words),
        Block::Verbatim(words) => {
            let longest = words.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            format!("{fence}\n{}\n{fence}", terminal::lines(words.trim_end()))
        }
        Block::Facts(facts) => {
            let items: Vec<_> =
                facts.iter().map(|(name, value)| format!("- {}: {}", text(name), text(value))).collect();
            items.join("\n")
        }
        Block::Quote(caption, words) => {
            format!("{}\n\n{}", text(caption), self::block(&Block::Verbatim(words.clone())))
        }
        Block::Table(Table { header, rows }) | Block::Wrapped(Table { header, rows }) => {
            let header = [header.iter().map(|name| text(name)).collect(), vec!["---".into(); header.len()]];
            let rows = rows.iter().map(|row| row.iter().map(|cell| text(&cell.shown())).collect::<Vec<_>>());
            let lines: Vec<_> = header.into_iter().chain(rows).map(|row| format!("| {} |", row.join(" | "))).collect();
            lines.join("\n")
        }
    }
}

fn text(text: &str) -> String {
    let escape = |found: &regex::Captures| -> String {
        let escaped = found[0].chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]));
        escaped.collect()
    };
    MARKUP.replace_all(&terminal::line(text), escape).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_shown_and_not_obeyed() {
        assert_eq!(text("![x](http://a.b) | <b>\n_i_ a_b"), r"!\[x\](http\:\/\/a.b) \| \<b\> \_i\_ a_b");
        assert_eq!(text("# 0.5"), r"\# 0.5");
        assert_eq!(block(&Block::Verbatim("```\n# x".into())), "````\n```\n# x\n````");
    }
}
