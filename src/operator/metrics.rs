//! Prometheus metrics. Those of batches are read from their status at each scrape, so they agree with it, survive a
//! restart, and go when the batch goes.

use std::collections::HashMap;

use kube::ResourceExt;
use prometheus::{GaugeVec, Histogram, IntCounter, Opts, Registry, Result, TextEncoder, histogram_opts};

use crate::api::{EvalBatch, EvalBatchStatus, Verdict};

pub struct Metrics {
    registry: Registry,
    pub reconcile_seconds: Histogram,
    pub reconcile_errors: IntCounter,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let reconcile_seconds = Histogram::with_opts(histogram_opts!(
            "evalyard_reconcile_duration_seconds",
            "Time taken by one pass over a batch.",
            vec![0.001, 0.01, 0.1, 1.0, 10.0]
        ))?;
        let reconcile_errors = IntCounter::new("evalyard_reconcile_errors_total", "Passes that failed.")?;
        let registry = Registry::new();
        registry.register(Box::new(reconcile_seconds.clone()))?;
        registry.register(Box::new(reconcile_errors.clone()))?;
        Ok(Self { registry, reconcile_seconds, reconcile_errors })
    }

    pub fn render<'a>(&self, batches: impl Iterator<Item = &'a EvalBatch>) -> Result<String> {
        let batches: Vec<_> = batches.filter_map(|batch| Some((batch, batch.status.as_ref()?))).collect();
        let scrape = Registry::new();
        batch_gauges(&scrape, &batches)?;
        streak_gauges(&scrape, &batches)?;
        TextEncoder::new().encode_to_string(&[self.registry.gather(), scrape.gather()].concat())
    }
}

fn gauge(registry: &Registry, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
    let gauge = GaugeVec::new(Opts::new(name, help).namespace("evalyard"), labels)?;
    registry.register(Box::new(gauge.clone()))?;
    Ok(gauge)
}

fn batch_gauges(registry: &Registry, batches: &[(&EvalBatch, &EvalBatchStatus)]) -> Result<()> {
    let of_batch =
        |name, help, extra: &[&str]| gauge(registry, name, help, &[&["namespace", "batch", "team"], extra].concat());
    let runs = of_batch("batch_runs", "Runs by state.", &["state"])?;
    let passed = of_batch("batch_passed_runs", "Completed runs that were right.", &[])?;
    let rate = of_batch("batch_pass_at_1_ratio", "Passed runs over completed runs.", &[])?;
    let rate_of_all = of_batch("batch_pass_at_1_of_all_ratio", "Passed runs over completed and crashed runs.", &[])?;
    let tokens = of_batch("batch_tokens", "Tokens spent, failed tries included.", &["kind"])?;
    let cost = of_batch("batch_cost_usd", "Dollars spent on models that have a price.", &[])?;
    let verdict = of_batch("batch_verdict", "1 for the verdict of a finished batch.", &["verdict"])?;

    for (batch, status) in batches {
        let (namespace, name, summary) = (batch.namespace().unwrap_or_default(), batch.name_any(), &status.summary);
        let set = |gauge: &GaugeVec, extra: &[&str], value: Option<f64>| {
            if let Some(value) = value {
                gauge.with_label_values(&[&[&*namespace, &*name, &*batch.spec.team], extra].concat()).set(value);
            }
        };
        for (state, count) in [
            ("pending", summary.pending),
            ("running", summary.running),
            ("completed", summary.completed),
            ("crashed", summary.crashed),
        ] {
            set(&runs, &[state], Some(count as f64));
        }
        let spent = &summary.tokens;
        for (kind, count) in [("input", spent.input), ("output", spent.output), ("overhead", spent.overhead)] {
            set(&tokens, &[kind], Some(count as f64));
        }
        set(&passed, &[], (!summary.unscored).then_some(summary.passed as f64));
        set(&rate, &[], summary.pass_at_1);
        set(&rate_of_all, &[], summary.pass_at_1_of_all);
        set(&cost, &[], summary.cost_usd);
        if let Some(given) = status.verdict {
            set(&verdict, &[given.into()], Some(1.0));
        }
    }
    Ok(())
}

fn streak_gauges(registry: &Registry, batches: &[(&EvalBatch, &EvalBatchStatus)]) -> Result<()> {
    let help = "Batches in a row with the profile's latest verdict.";
    let streak = gauge(registry, "profile_streak", help, &["namespace", "profile", "scope", "verdict"])?;
    let mut latest = HashMap::new();
    for (batch, status) in batches {
        let verdict = status.verdict.filter(|verdict| *verdict != Verdict::Inconclusive);
        let (Some(verdict), Some(profile), Some(history)) = (verdict, &status.profile, &status.history) else {
            continue;
        };
        let key = (batch.namespace().unwrap_or_default(), profile, &batch.spec.history.scope);
        let entry = latest.entry(key).or_insert((history, verdict));
        if history.runs > entry.0.runs {
            *entry = (history, verdict);
        }
    }
    for ((namespace, profile, scope), (history, verdict)) in latest {
        streak.with_label_values(&[&*namespace, profile, scope, verdict.into()]).set(history.streak_count as f64);
    }
    Ok(())
}
