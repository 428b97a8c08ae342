//! `evalyard history`

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::{
    batches::moment,
    database::{Database, Location},
    output::{Cell, Output, Page, Table, note},
};
use crate::{
    api::{History, Verdict},
    report::{
        history::{self, Profile},
        nearest,
    },
    store::Seed,
};

#[derive(clap::Args)]
pub struct ShowHistory {
    /// Only this profile, with each of its entries
    profile: Option<String>,

    /// The scope to show, or to seed
    #[arg(long, default_value_t = History::default().scope)]
    scope: String,

    /// Only profiles at WARN for N batches or more
    #[arg(long, value_name = "N", group = "purpose")]
    stale: Option<u64>,

    /// Only profiles at PASS for N batches or more
    #[arg(long, value_name = "N", group = "purpose")]
    promotable: Option<u64>,

    /// Start the scope with a copy of another scope's entries
    #[arg(long, value_name = "SCOPE", group = "purpose")]
    seed_from: Option<String>,

    /// Start the scope from JSON Lines, or a .csv, of profile, label, verdict and finished_at, oldest first
    #[arg(long, value_name = "FILE", group = "purpose")]
    seed_file: Option<PathBuf>,

    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    location: Location,
}

/// A row of a file of verdicts.
#[derive(Deserialize)]
struct Written {
    profile: Option<String>,
    label: String,
    verdict: Verdict,
    finished_at: Option<String>,
}

impl ShowHistory {
    pub async fn run(self) -> Result<()> {
        let seeding = self.seed_from.is_some() || self.seed_file.is_some();
        let database = if seeding { self.location.write().await? } else { self.location.read().await? };
        if seeding {
            self.seed(&database).await?;
        }
        let (store, namespace) = (&database.store, &database.namespace);
        let mut profiles = history::profiles(store, namespace, &self.scope, self.profile.as_deref()).await?;
        if profiles.is_empty() {
            self.explain_absence(&database).await?;
        }
        for (verdict, batches) in [(Verdict::Warn, self.stale), (Verdict::Pass, self.promotable)] {
            profiles.retain(|profile| batches.is_none_or(|batches| profile.has_stayed_at(verdict, batches)));
        }
        self.output.print(&profiles, |profiles| page(profiles, self.profile.is_some()))
    }

    async fn explain_absence(&self, database: &Database) -> Result<()> {
        let all = database.store.history(&database.namespace, None).await?;
        if let Some(profile) = self.profile.as_ref().filter(|name| all.iter().all(|entry| entry.profile != **name)) {
            match nearest(profile, all.iter().map(|entry| entry.profile.as_str())) {
                Some(other) => bail!("there is no profile {profile:?}; did you mean {other:?}?"),
                None => bail!("there is no profile {profile:?}; leave it out to list them"),
            }
        }
        let scopes: BTreeSet<_> = all.iter().map(|entry| &entry.scope).collect();
        note(&format!("There is no entry in the scope {:?}. Scopes in use: {scopes:?}", self.scope));
        Ok(())
    }

    async fn seed(&self, database: &Database) -> Result<()> {
        let seeds = match &self.seed_file {
            Some(file) => self.read_seeds(file).with_context(|| format!("cannot seed from {}", file.display()))?,
            None => {
                let entries = database.store.history(&database.namespace, self.profile.as_deref()).await?;
                let entries = entries.into_iter().filter(|entry| Some(&entry.scope) == self.seed_from.as_ref());
                let seeds = entries.map(|entry| Seed {
                    message: format!("Seeded from the scope {}.", entry.scope),
                    profile: entry.profile,
                    label: entry.label,
                    verdict: entry.verdict,
                    seed_batch_id: entry.batch_id.or(entry.seed_batch_id),
                    finished_at: Some(entry.finished_at),
                });
                seeds.collect()
            }
        };
        ensure!(!seeds.is_empty(), "the source holds no verdict to seed {:?} with", self.scope);
        let seeded = database.store.seed_history(&database.namespace, &self.scope, &seeds).await?;
        note(&format!("Seeded the scope {:?} with {} entries.", self.scope, seeded.len()));
        let offered: BTreeSet<_> = seeds.iter().map(|seed| &seed.profile).collect();
        for profile in offered.difference(&seeded.iter().collect()) {
            note(&format!("{profile} has entries in that scope already, and was left as it is."));
        }
        Ok(())
    }

    fn read_seeds(&self, file: &Path) -> Result<Vec<Seed>> {
        let text = fs::read_to_string(file)?;
        let rows: Vec<Written> = if file.extension().is_some_and(|extension| extension == "csv") {
            csv::Reader::from_reader(text.as_bytes()).deserialize().collect::<Result<_, _>>()?
        } else {
            serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>()?
        };
        let seed = |Written { profile, label, verdict, finished_at }| {
            let profile = profile.or(self.profile.clone());
            Ok(Seed {
                profile: profile.with_context(|| format!("{label:?} has no profile; name one in the command"))?,
                finished_at: finished_at
                    .as_deref()
                    .map(moment)
                    .transpose()
                    .map_err(|how| anyhow!("{label:?}: {how}"))?,
                label,
                verdict,
                message: "Seeded from a file.".into(),
                seed_batch_id: None,
            })
        };
        let mut seeds = rows.into_iter().map(seed).collect::<Result<Vec<_>>>()?;
        seeds.retain(|seed| self.profile.as_ref().is_none_or(|profile| seed.profile == *profile));
        Ok(seeds)
    }
}

fn page(profiles: &[Profile], with_entries: bool) -> Page {
    let mut page = Page::default();
    for profile in profiles {
        page.heading(format!("{} ({})", profile.profile, profile.scope));
        page.facts(NAMES.into_iter().zip(facts(profile)));
        let entries = profile.entries.iter().filter(|_| with_entries).map(|entry| {
            let verdict = entry.verdict.to_string().into();
            [
                entry.finished_at.into(),
                (&entry.label).into(),
                entry.batch_id.as_ref().into(),
                verdict,
                (&entry.message).into(),
            ]
        });
        page.table(Table::new(&["finished", "label", "batch", "verdict", "message"], entries));
    }
    if !with_entries {
        let header = NAMES.map(|name| name.to_lowercase().replace(' ', "_"));
        let header: Vec<_> = ["profile", "scope"].into_iter().chain(header.iter().map(String::as_str)).collect();
        let rows = profiles.iter().map(|profile| {
            [&[(&profile.profile).into(), (&profile.scope).into()][..], &facts(profile).map(Cell::from)].concat()
        });
        page.csv(Table::new(&header, rows));
    }
    page
}

const NAMES: [&str; 10] = [
    "Runs",
    "Sequence",
    "Transition",
    "Streak",
    "Streak labels",
    "Previous distinct",
    "Ignored",
    "Baseline",
    "Baseline mismatch",
    "Tasks added",
];

/// In the order of [`NAMES`].
fn facts(profile: &Profile) -> [Option<String>; 10] {
    let history = &profile.history;
    let sequence: Vec<_> = history.sequence.iter().map(ToString::to_string).collect();
    let added = profile.added_tasks.as_ref().filter(|added| added.count > 0).map(|added| {
        let more = if added.count > added.ids.len() as u64 { ", …" } else { "" };
        format!("{}: {}{more}", added.count, added.ids.join(", "))
    });
    [
        Some(history.runs.to_string()),
        Some(sequence.join(" ")),
        history.transition.clone(),
        profile.streak.clone(),
        profile.streak.as_ref().map(|_| history.streak_labels.join(", ")),
        history.previous_distinct.map(|verdict| verdict.to_string()),
        Some(history.ignored.to_string()),
        profile.baseline.clone(),
        profile.baseline_mismatch.clone(),
        added,
    ]
}
