//! Series whose values are already counted, which the `prometheus` crate's own metric types cannot hold.

use std::collections::BTreeMap;

use prometheus::{
    TextEncoder,
    proto::{Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType},
};

type Labels<'a> = [(&'a str, &'a str)];

const PIECE_BYTES: usize = 16 << 10;

/// The text of each family, in pieces that are never copied. A thousand batches have 40,000 series, which as objects
/// would double the operator's memory.
#[derive(Default)]
pub struct Scrape(BTreeMap<&'static str, Vec<String>>);

/// Adds series that share some labels. Names get the prefix `evalyard_`.
pub struct Series<'a> {
    scrape: &'a mut Scrape,
    labels: Vec<LabelPair>,
}

impl Scrape {
    pub fn of(&mut self, labels: &Labels) -> Series<'_> {
        Series { scrape: self, labels: labels.iter().map(pair).collect() }
    }

    pub fn finish(self) -> Vec<String> {
        self.0.into_values().flatten().collect()
    }
}

impl Series<'_> {
    /// The same, with one more label.
    pub fn with(&mut self, label: &str, value: &str) -> Series<'_> {
        Series { scrape: self.scrape, labels: [&self.labels[..], &[pair(&(label, value))]].concat() }
    }

    /// No value, no series.
    pub fn gauge(&mut self, name: &'static str, help: &str, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into() {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            self.add(name, help, MetricType::GAUGE, |metric| metric.set_gauge(gauge));
        }
    }

    /// A gauge at 1, whose labels say it all.
    pub fn flag(&mut self, name: &'static str, help: &str, labels: &Labels) {
        let labels = self.labels.iter().cloned().chain(labels.iter().map(pair)).collect();
        Series { scrape: self.scrape, labels }.gauge(name, help, 1.0);
    }

    pub fn counter(&mut self, name: &'static str, help: &str, value: u64) {
        let mut counter = Counter::default();
        counter.set_value(value as f64);
        self.add(name, help, MetricType::COUNTER, |metric| metric.set_counter(counter));
    }

    /// `counts` has how many fell into each bucket and then above the last. It may end early.
    pub fn durations(&mut self, name: &'static str, help: &str, bounds: &[f64], counts: &[u64], milliseconds: u64) {
        let bucket = |(index, bound): (usize, &f64)| {
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(*bound);
            bucket.set_cumulative_count(counts.iter().take(index + 1).sum());
            bucket
        };
        let mut histogram = Histogram::default();
        histogram.set_bucket(bounds.iter().enumerate().map(bucket).collect());
        histogram.set_sample_count(counts.iter().sum());
        histogram.set_sample_sum(milliseconds as f64 / 1000.0);
        self.add(name, help, MetricType::HISTOGRAM, |metric| metric.set_histogram(histogram));
    }

    fn add(&mut self, name: &'static str, help: &str, kind: MetricType, fill: impl FnOnce(&mut Metric)) {
        let mut metric = Metric::from_label(self.labels.clone());
        fill(&mut metric);
        let mut family = MetricFamily::default();
        family.set_name(format!("evalyard_{name}"));
        family.set_help(help.into());
        family.set_field_type(kind);
        family.set_metric(vec![metric]);
        let lines = TextEncoder::new().encode_to_string(&[family]).expect("it has a name and a series");
        let pieces = self.scrape.0.entry(name).or_default();
        let is_first = pieces.is_empty();
        let lines: String = lines.split_inclusive('\n').filter(|line| is_first || !line.starts_with('#')).collect();
        match pieces.last_mut() {
            Some(piece) if piece.len() + lines.len() <= PIECE_BYTES => piece.push_str(&lines),
            _ => pieces.push(String::with_capacity(PIECE_BYTES) + &lines),
        }
    }
}

fn pair((name, value): &(&str, &str)) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name((*name).into());
    pair.set_value((*value).into());
    pair
}
