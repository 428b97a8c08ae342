//! BM25 over the passages of some documents.

use std::{collections::HashMap, ops::Range, sync::Arc};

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
    /// Of all passages together.
    terms: u64,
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
        let terms = passages.iter().map(|passage| u64::from(passage.terms)).sum();
        Self { documents, passages, postings, terms }
    }

    fn hit(&self, passage: usize) -> Hit<'_> {
        let Passage { document, bytes, .. } = &self.passages[passage];
        let Document { title, text } = &self.documents[*document];
        Hit { title, text: text[bytes.clone()].trim() }
    }
}

/// Ranks as one index of all their documents would: the best passages first, and equals in the order of the
/// documents. Each shares a term with the query.
pub fn search<'a>(indexes: &'a [Arc<Index>], query: &str, limit: usize) -> Vec<Hit<'a>> {
    let mut terms = Vec::new();
    each_term(query, |term| terms.push(term.to_owned()));
    terms.sort();
    terms.dedup();
    let passages: usize = indexes.iter().map(|index| index.passages.len()).sum();
    let mean_terms = indexes.iter().map(|index| index.terms).sum::<u64>() as f32 / passages as f32;
    let mut scores: Vec<_> = indexes.iter().map(|index| vec![0.0_f32; index.passages.len()]).collect();
    for term in &terms {
        let lists = indexes.iter().map(|index| index.postings.get(term).map_or(&[][..], Vec::as_slice));
        let holders: usize = lists.clone().map(<[_]>::len).sum();
        let rarity = (((passages - holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p();
        for ((index, scores), list) in indexes.iter().zip(&mut scores).zip(lists) {
            for &(passage, times) in list {
                let length = index.passages[passage as usize].terms as f32 / mean_terms;
                scores[passage as usize] += rarity * times as f32 / (times as f32 + K1 * (1.0 - B + B * length));
            }
        }
    }
    let mut ranked = Vec::new();
    for (index, scores) in scores.into_iter().enumerate() {
        let matching = scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0);
        ranked.extend(matching.map(|(passage, score)| (score, (index, passage))));
    }
    let better = |a: &(f32, (usize, usize)), b: &(f32, (usize, usize))| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if ranked.len() > limit {
        ranked.select_nth_unstable_by(limit, better);
        ranked.truncate(limit);
    }
    ranked.sort_by(better);
    ranked.into_iter().map(|(_, (index, passage))| indexes[index].hit(passage)).collect()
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

    fn index(documents: &[(&str, &str)]) -> [Arc<Index>; 1] {
        let documents = documents.iter().map(|&(title, text)| Document { title: title.into(), text: text.into() });
        [Arc::new(Index::new(documents.collect()))]
    }

    fn titles<'a>(index: &'a [Arc<Index>], query: &str) -> Vec<&'a str> {
        search(index, query, 3).iter().map(|hit| hit.title).collect()
    }

    #[test]
    fn two_indexes_rank_as_one_of_all_their_documents() {
        let (mut random, words) =
            (fastrand::Rng::with_seed(1), ["fox ", "fox ", "fox ", "owl ", "owl ", "elk ", "hay "]);
        let mut text = || (0..random.usize(..12)).map(|_| words[random.usize(..words.len())]).collect::<String>();
        let owned: Vec<_> = (0..40).map(|number| (number.to_string(), text())).collect();
        let documents: Vec<_> = owned.iter().map(|(title, text)| (&**title, &**text)).collect();
        let whole = index(&documents);
        for split in 0..=documents.len() {
            let parts = [index(&documents[..split]), index(&documents[split..])].concat();
            for query in ["fox", "owl elk", "fox hay 7"] {
                assert_eq!(search(&parts, query, 20), search(&whole, query, 20), "{query}, split at {split}");
            }
        }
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
        let hits = search(&index, "needle", 5);
        assert!(hits.len() == 1 && hits[0].text.ends_with("needle is here.") && hits[0].text.len() <= PASSAGE_BYTES);
    }
}
