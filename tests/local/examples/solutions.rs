//! What an able model does in each example. Its answers are spelt so that the default scorer would fail some of them.

use Step::{Call, Say};

pub struct Example {
    pub folder: &'static str,
    /// The steps of an agent whose prompt and first message hold all the cues. The first that fits is taken.
    pub solutions: &'static [(&'static [&'static str], &'static [Step])],
    /// Text that a tool, or a type of event, must have left in the trace.
    pub evidence: &'static [(&'static str, &'static str)],
}

pub enum Step {
    /// A tool, its parameter and the value.
    Call(&'static str, &'static str, &'static str),
    /// `RESULT` stands for what the last tool gave.
    Say(&'static str),
}

const REVENUE: &str = "import csv
rows = [row for row in csv.DictReader(open('orders.csv')) if row['status'] == 'shipped']
print(sum(int(row['quantity']) * int(row['unit_price_eur']) for row in rows))";
const SUPPORTED: &[Step] = &[Call("search_documents", "query", "born"), Say("Supported. SCORE: 1")];

pub static EXAMPLES: [Example; 7] = [
    Example {
        folder: "tools-and-critic",
        solutions: &[
            (&["Check the solver"], &[Say("APPROVE")]),
            (&["shipped orders"], &[Call("python", "code", REVENUE), Say("FINAL ANSWER: $RESULT")]),
            (&["new roof"], &[Call("read_file", "name", "minutes.txt"), Say("FINAL ANSWER: brandvold;okafor")]),
            (&["tank"], &[Call("calculator", "expression", "8640 / (27 - 9) / 60"), Say("FINAL ANSWER: RESULT")]),
        ],
        evidence: &[
            ("python", "1284"),
            ("read_file", "Marit Brandvold"),
            ("calculator", "8"),
            ("agent_message", "APPROVE"),
        ],
    },
    Example {
        folder: "retrieval",
        solutions: &[
            (&["Find the passages"], &[Call("search_documents", "query", "Skarrow Venn ferry"), Say("RESULT")]),
            (&["judge whether", "FINAL ANSWER: Hallowmere", "FINAL ANSWER: Port"], SUPPORTED),
            (&["judge whether", "FINAL ANSWER: Hallowmere"], &[Say("She only trained there. SCORE: 0")]),
            (&["judge whether"], SUPPORTED),
            (&["Where was the designer"], &[Say("FINAL ANSWER: Hallowmere"), Say("FINAL ANSWER: Port Anselm")]),
            (&["Which yard", "built at the Dunmarsh"], &[Say("FINAL ANSWER: the Dunmarsh Yard")]),
            (&["lit first"], &[Say("FINAL ANSWER: Gannet Light")]),
        ],
        evidence: &[("search_documents", "born in Port Anselm"), ("evaluator_score", "only trained there")],
    },
    Example {
        folder: "text-to-sql",
        solutions: &[
            (&["CREATE TABLE books", "after 2000"], &[Say("FINAL ANSWER: SELECT sum(year >= 2001) FROM books")]),
            (
                &["never been lent"],
                &[
                    Call("sql", "query", "SELECT title FROM books"),
                    Say("FINAL ANSWER: SELECT title FROM books LEFT JOIN loans ON book_id = id WHERE member IS NULL"),
                ],
            ),
            (&["most loans"], &[Say("FINAL ANSWER: SELECT member FROM loans GROUP BY 1 HAVING count(*) = 3")]),
        ],
        evidence: &[("sql", "A Map of Moths")],
    },
    Example {
        folder: "extraction",
        solutions: &[
            (
                &["Rhea"],
                &[Say(r#"FINAL ANSWER: {"guests":4,"name":"Rhea Malik","when":{"time":"19:00","date":"2026-05-12"}}"#)],
            ),
            (
                &["Tomas"],
                &[Say(r#"FINAL ANSWER: {"name":"Tomas Eide","guests":3,"when":{"date":"2026-06-01","time":"12:30"}}"#)],
            ),
            (
                &["Wen"],
                &[Say(r#"FINAL ANSWER: {"name":"Wen Zhao","guests":6,"when":{"date":"2026-06-20","time":null}}"#)],
            ),
        ],
        evidence: &[("agent_message", "This email arrived on 2026-05-31")],
    },
    Example {
        folder: "coding",
        solutions: &[
            (
                &["initials"],
                &[Say("FINAL ANSWER:\n```python\ndef initials(name):\n    \
                       return ''.join(word[0] for word in name.replace('-', ' ').split()).upper()\n```")],
            ),
            (
                &["running_max"],
                &[Say("FINAL ANSWER:\ndef running_max(ns):\n    return [max(ns[:i + 1]) for i in range(len(ns))]")],
            ),
            (
                &["clock"],
                &[
                    Call("python", "code", "print(divmod(-1 % 1440, 60))"),
                    Say("FINAL ANSWER:\ndef clock(minutes):\n    return '%02d:%02d' % divmod(minutes % 1440, 60)"),
                ],
            ),
        ],
        evidence: &[("python", "(23, 59)")],
    },
    Example {
        folder: "image",
        solutions: &[
            (&["data:image/png;base64,iVBOR", "tallest"], &[Say("FINAL ANSWER: (B)")]),
            (&["data:image/png;base64,iVBOR", "shortest"], &[Say("FINAL ANSWER: C. blue")]),
            (&["data:image/png;base64,iVBOR", "are red"], &[Say("FINAL ANSWER: A")]),
        ],
        evidence: &[("agent_message", "Attached image: five-bars.png")],
    },
    Example {
        folder: "tool-descriptions",
        solutions: &[
            (
                &["savings"],
                &[Call("calculator", "expression", "round(3750 * 1.042^9, 4)"), Say("FINAL ANSWER: RESULT")],
            ),
            (&["bolts"], &[Call("calculator", "expression", "7340033 % 977"), Say("FINAL ANSWER: RESULT")]),
            (&["committee"], &[Call("calculator", "expression", "23! / 6! / 17!"), Say("FINAL ANSWER: RESULT")]),
        ],
        evidence: &[("calculator", "100947")],
    },
];
