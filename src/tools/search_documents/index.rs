//! BM25 over the passages of some documents.

use std::{collections::HashMap, ops::Range};

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::{dataset::Document, tools::parts};

/// Lucene's defaults.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// A longer document is split, so that a hit shows the place that matched.
const PASSAGE_BYTES: usize = 2_000;

pub struct Index {
    documents: Vec<Document>,
    passages: Vec<Passage>,
    /// For each term, the passages that hold it and how often.
    postings: HashMap<String, Vec<(u32, u32)>>,
    mean_terms: f32,
}

struct Passage {
    document: usize,
    bytes: Range<usize>,
    terms: u32,
}

#[derive(Debug, PartialEq)]
pub struct Hit<'a> {
    pub title: &'a str,
    pub text: &'a str,
}

impl Index {
    pub fn new(documents: Vec<Document>) -> Self {
        let (mut passages, mut postings) = (Vec::new(), HashMap::<String, Vec<(u32, u32)>>::new());
        for (document, Document { title, text }) in documents.iter().enumerate() {
            let mut start = 0;
            for piece in parts::split(text, PASSAGE_BYTES).chain(text.is_empty().then_some("")) {
                let (number, mut terms) = (passages.len() as u32, 0);
                let mut count = |term: &str| {
                    terms += 1;
                    match postings.get_mut(term) {
                        Some(list) => match list.last_mut() {
                            Some((last, times)) if *last == number => *times += 1,
                            _ => list.push((number, 1)),
                        },
                        None => drop(postings.insert(term.to_owned(), vec![(number, 1)])),
                    }
                };
                each_term(title, &mut count);
                each_term(piece, &mut count);
                passages.push(Passage { document, bytes: start..start + piece.len(), terms });
                start += piece.len();
            }
        }
        let terms: u64 = passages.iter().map(|passage| u64::from(passage.terms)).sum();
        Self { documents, mean_terms: terms as f32 / passages.len() as f32, passages, postings }
    }

    /// The best passages first, and equals in the order of the documents. Each shares a term with the query.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Hit<'_>> {
        let mut terms = Vec::new();
        each_term(query, |term| terms.push(term.to_owned()));
        terms.sort();
        terms.dedup();
        let mut scores = vec![0.0_f32; self.passages.len()];
        for list in terms.iter().filter_map(|term| self.postings.get(term)) {
            let rarity = (((scores.len() - list.len()) as f32 + 0.5) / (list.len() as f32 + 0.5)).ln_1p();
            for &(passage, times) in list {
                let length = self.passages[passage as usize].terms as f32 / self.mean_terms;
                scores[passage as usize] += rarity * times as f32 / (times as f32 + K1 * (1.0 - B + B * length));
            }
        }
        let mut ranked: Vec<_> = (0..scores.len()).filter(|passage| scores[*passage] > 0.0).collect();
        let better = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
        if ranked.len() > limit {
            ranked.select_nth_unstable_by(limit, better);
            ranked.truncate(limit);
        }
        ranked.sort_by(better);
        let hit = |passage: usize| {
            let Passage { document, bytes, .. } = &self.passages[passage];
            let Document { title, text } = &self.documents[*document];
            Hit { title, text: text[bytes.clone()].trim() }
        };
        ranked.into_iter().map(hit).collect()
    }
}

/// Words in lower case, without accents or an English plural. Scripts that are written without spaces, or that join
/// particles to words, give each character and each pair.
fn each_term(text: &str, mut take: impl FnMut(&str)) {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let folded = match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.nfkd().filter(|c| !is_accent(c)).nfc().flat_map(char::to_lowercase).collect(),
    };
    let is_unspaced = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    for word in folded.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c)) {
        for spaced in word.split(is_unspaced).filter(|spaced| !spaced.is_empty()) {
            match spaced.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with(['s', 'u'])) {
                Some(stem) if stem.len() > 4 && stem.ends_with("ie") => {
                    // "cities" is of "city", but "movies" of "movie".
                    take(stem);
                    take(&format!("{}y", &stem[..stem.len() - 2]));
                }
                stem => take(stem.unwrap_or(spaced)),
            }
        }
        let mut previous = None;
        for (at, c) in word.char_indices() {
            if is_unspaced(c) {
                [previous, Some(at)].into_iter().flatten().for_each(|from| take(&word[from..at + c.len_utf8()]));
            }
            previous = is_unspaced(c).then_some(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(documents: &[(&str, &str)]) -> Index {
        Index::new(documents.iter().map(|&(title, text)| Document { title: title.into(), text: text.into() }).collect())
    }

    fn titles<'a>(index: &'a Index, query: &str) -> Vec<&'a str> {
        index.search(query, 3).iter().map(|hit| hit.title).collect()
    }

    #[test]
    fn rare_terms_repeats_and_short_passages_rank_higher() {
        let index = index(&[
            ("long", "fox one two three four five six"),
            ("short", "fox one"),
            ("twice", "fox fox"),
            ("rare", "owl one two three"),
            ("equal", "fox one"),
        ]);
        assert_eq!(titles(&index, "fox"), ["twice", "short", "equal"]);
        assert_eq!(titles(&index, "fox owl")[0], "rare");
        assert_eq!(titles(&index, "wolf?"), [""; 0]);
    }

    #[test]
    fn case_accents_plurals_and_missing_spaces_do_not_hide_a_word() {
        let index =
            index(&[("Zürich", ""), ("b", "Cities and movies"), ("c", "東京は日本の首都です"), ("d", "서울은 수도")]);
        for (query, title) in [("zurich", "Zürich"), ("city", "b"), ("MOVIE", "b"), ("首都", "c"), ("서울", "d")] {
            assert_eq!(titles(&index, query), [title], "{query}");
        }
    }

    #[test]
    fn a_hit_in_a_long_document_shows_the_place_that_matched() {
        let index = index(&[("book", &format!("{}The needle is here.", "Some hay. ".repeat(2_000)))]);
        let hits = index.search("needle", 5);
        assert!(hits.len() == 1 && hits[0].text.ends_with("needle is here.") && hits[0].text.len() <= PASSAGE_BYTES);
    }
}
