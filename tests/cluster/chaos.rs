//! Two batches run while everything around them breaks; then the promises are checked against the model's own log.
//! `./dev chaos` runs it at full size, and the cluster suite runs a short one.

mod faults;
mod promises;

use std::{
    env,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Instant,
};

use serde_json::{Value, json};

use self::faults::Fault;
use crate::harness::{Namespace, batch, execute, sums, team};

const BATCHES: [&str; 2] = ["pooled", "per-task"];

/// How much work the faults are laid over.
struct Size {
    /// Each has two attempts.
    pooled_tasks: u64,
    /// At each of the other batch's ten tasks.
    attempts: u64,
    /// The parallelism of each batch once the faults are over.
    at_last: [u32; 2],
}

const FULL: Size = Size { pooled_tasks: 900, attempts: 20, at_last: [120, 20] };
/// What a debug build can do on two cores without its model calls timing out.
const SHORT: Size = Size { pooled_tasks: 150, attempts: 8, at_last: [24, 8] };

#[test]
fn no_run_is_lost_doubled_or_stuck_whatever_breaks() {
    let (seed, size) = env::var("EVALYARD_CHAOS_SEED").map_or((1, SHORT), |seed| (seed.parse().unwrap(), FULL));
    let (ns, started) = (Namespace::alone("chaos"), Instant::now());
    let _sabotage = env::var_os("EVALYARD_CHAOS_WITHOUT_CLAIM_CHECK").map(|_| NoClaimCheck::new());
    let report = weather(&ns, seed, &size);
    println!("seed {seed}: {report} in {} s", started.elapsed().as_secs());
    assert!(report.broken.is_empty(), "broken promises: {:#?}", &report.broken[..report.broken.len().min(10)]);
}

fn weather(ns: &Namespace, seed: u64, size: &Size) -> promises::Report {
    let mut team = team(json!({"latencyMs": 400}));
    let model = &mut team["spec"]["model"];
    model["baseUrl"] = "http://scripted-model:8000/unreliable/v1".into();
    model["extraBody"]["user"] = seed.to_string().into();
    (model["seed"], model["requestTimeout"]) = (1.into(), "3s".into());
    ns.apply(&team);

    // Narrow at first, so that the work outlasts the faults.
    let execution = |mode, parallelism| json!({"mode": mode, "parallelism": parallelism, "retries": 10});
    let mut pooled = execution("Pooled", 6);
    pooled["workers"] = 2.into();
    ns.apply(&batch(BATCHES[0], size.pooled_tasks, json!({"attempts": 2, "execution": pooled})));
    let others = json!({"name": "others", "tasks": sums(size.pooled_tasks + 10)[size.pooled_tasks as usize..]});
    ns.apply(&batch(
        BATCHES[1],
        0,
        json!({"attempts": size.attempts, "dataset": others, "execution": execution("PerTask", 2)}),
    ));
    for batch in BATCHES {
        ns.has_completed(batch, 1);
    }

    let mut dice = fastrand::Rng::with_seed(seed);
    let mut snapshots: Vec<Value> = Vec::new();
    let frozen = faults::freeze(ns, BATCHES[dice.usize(..2)]);
    let mut schedule = Fault::all(&BATCHES);
    dice.shuffle(&mut schedule);
    let mut twin = None;
    for fault in schedule {
        snapshots.extend(promises::snapshot(ns));
        twin = fault.inject(ns, &frozen).or(twin);
        frozen.thaw_if_replaced();
        std::thread::sleep(std::time::Duration::from_millis(dice.u64(..1000)));
    }
    ns.eventually("the frozen worker's lease to run out", || frozen.thaw_if_replaced().then_some(()));

    for (batch, parallelism) in BATCHES.into_iter().zip(size.at_last) {
        ns.edit(batch, json!({"execution": {"parallelism": parallelism}}));
    }
    // A batch that never ends is one more thing for the check to find.
    let ended = |batch| ns.get(&format!("evalbatch/{batch}"))["status"].take();
    let statuses =
        BATCHES.map(|batch| catch_unwind(AssertUnwindSafe(|| ns.completed(batch))).unwrap_or_else(|_| ended(batch)));
    drop(twin);
    promises::check(ns, &statuses, &snapshots)
}

/// Lets a worker that lost its claim go on and write, to show that the promises can fail.
struct NoClaimCheck {
    originals: [String; 2],
}

impl NoClaimCheck {
    fn new() -> Self {
        let checks = [("apply_reports", "AND t.outcome IS NULL", ""), ("renew_leases", "RETURN lost;", "RETURN NULL;")];
        let originals = checks.map(|(function, check, without)| {
            let original = execute(&format!("SELECT pg_get_functiondef('{function}'::regproc)"));
            assert!(original.contains(check));
            execute(&original.replace(check, without));
            original
        });
        Self { originals }
    }
}

impl Drop for NoClaimCheck {
    fn drop(&mut self) {
        for original in &self.originals {
            execute(original);
        }
    }
}
