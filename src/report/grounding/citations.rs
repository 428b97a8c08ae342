//! Finds the citations in a reply.

use std::sync::LazyLock;

use regex::Regex;

/// Parentheses belong to a URL only in pairs, as in Wikipedia's.
const URL: &str = r#"https?://(?:[^\s<>"“”`()\[\]\\]|\([^\s()]*\))*(?:[^\s<>"“”`()\[\]\\.,;:!?'*]|\([^\s()]*\))"#;
const QUOTATION_MARKS: [char; 3] = ['"', '“', '”'];

/// Code, and an index such as `rows[n]`, are matched only to be passed over.
static CITATION: LazyLock<Regex> = LazyLock::new(|| {
    let passed_over = r"(?s:```.*?```)|`[^`\n]*`|[A-Za-z0-9_](?:\[[^\[\]\s]*\])+";
    let pattern = format!(r"{passed_over}|\[[^\[\]\n]*\]\(({URL})\)|\[([^\[\]\n]{{1,300}})\]|({URL})");
    Regex::new(&pattern).expect("the pattern is valid")
});

pub static ANY_URL: LazyLock<Regex> = LazyLock::new(|| Regex::new(URL).expect("the pattern is valid"));

/// Each source that `reply` names, with the text that it quotes from it there.
pub fn find(reply: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    CITATION.captures_iter(reply).filter_map(|found| {
        let source = found.iter().skip(1).flatten().next()?.as_str().trim();
        let place = found.get(0)?.range();
        let quote = quote_after(&reply[place.end..]).or_else(|| quote_before(&reply[..place.start]));
        Some((source, quote.filter(|text| text.contains(char::is_alphanumeric))))
    })
}

fn quote_before(text: &str) -> Option<&str> {
    let quoted = text.trim_end_matches([' ', '.', ',', '(', '-', '–', '—']).strip_suffix(['"', '”'])?;
    Some(quoted.rsplit_once(QUOTATION_MARKS)?.1)
}

fn quote_after(text: &str) -> Option<&str> {
    Some(text.strip_prefix(':')?.trim_start().strip_prefix(['"', '“'])?.split_once(QUOTATION_MARKS)?.0)
}
