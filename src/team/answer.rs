//! Finds the answer, and approval, in what agents say.

use super::Answer;

const FULL_STOPS: [char; 4] = ['.', '!', '。', '！'];

/// Replaces the answer so far with that of a later reply. A reply without the marker never replaces one with it.
pub fn update(answer: &mut Answer, reply: &str, marker: &str, approve_text: Option<&str>) {
    match after_marker(reply, marker) {
        Some(text) => {
            // An agent that both answers and approves puts the word last.
            let text = approve_text
                .and_then(|word| before_approval(text, word))
                .filter(|rest| !rest.is_empty())
                .unwrap_or(text);
            *answer = Answer { text: text.to_owned(), format_valid: true };
        }
        None => update_unmarked(answer, reply),
    }
}

pub fn update_unmarked(answer: &mut Answer, reply: &str) {
    if !answer.format_valid {
        reply.trim().clone_into(&mut answer.text);
    }
}

fn after_marker<'a>(reply: &'a str, marker: &str) -> Option<&'a str> {
    let (before, after) = reply.rsplit_once(marker)?;
    // Markdown emphasis that opens before the marker closes after it, or after the answer.
    let emphasis = &before[before.trim_end_matches(['*', '_', '`']).len()..];
    let after = after.trim_end();
    let text = after.strip_prefix(emphasis).or_else(|| after.strip_suffix(emphasis)).unwrap_or(after).trim();
    (!text.is_empty()).then_some(text)
}

/// Whether `reply` starts or ends with `word` as a sentence or line of its own.
pub fn approves(reply: &str, word: &str) -> bool {
    starts_with_approval(reply, word) || before_approval(reply, word).is_some()
}

fn starts_with_approval(reply: &str, word: &str) -> bool {
    let mut starts =
        reply.char_indices().map(|(at, _)| at).take_while(|&at| reply[..at].chars().next_back().is_none_or(is_padding));
    starts.any(|at| {
        reply[at..].strip_prefix(word).is_some_and(|rest| {
            let after = rest.trim_start_matches(|c| is_padding(c) || FULL_STOPS.contains(&c));
            after.is_empty() || ends_sentence(&rest[..rest.len() - after.len()])
        })
    })
}

/// What precedes `word`, if `reply` ends with it as a sentence or line of its own.
fn before_approval<'a>(reply: &'a str, word: &str) -> Option<&'a str> {
    let (before, after) = reply.rsplit_once(word)?;
    let rest = before.trim_end_matches(is_padding);
    let last = rest.char_indices().next_back().map_or(0, |(at, _)| at);
    let gap = &before[last..];
    let alone = rest.is_empty() || ends_sentence(gap) || (gap.starts_with('?') && gap.contains(' '));
    let ends = after.chars().all(|c| is_padding(c) || FULL_STOPS.contains(&c));
    (alone && ends).then(|| before.trim_end_matches(|c: char| !c.is_whitespace() && is_padding(c)).trim_end())
}

/// A Latin full stop needs a space after it, or it may be part of a name such as `Verdict.APPROVE`.
fn ends_sentence(gap: &str) -> bool {
    gap.contains(['\n', '。', '！']) || (gap.contains(FULL_STOPS) && gap.contains(char::is_whitespace))
}

/// Space, and the Markdown and quotes with which models dress a word.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || "*_`#\"'“”".contains(c)
}
