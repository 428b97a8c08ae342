//! Whether a batch's budgets can be enforced, and what it says once one is spent.

use kube::ResourceExt;

use super::Hold;
use crate::{
    api::{Block, BlockReason, Budget, EvalBatch, EvalTeamSpec},
    store::{Hindrance, Settings, Store},
};

pub fn shared_name(batch: &EvalBatch) -> Option<String> {
    batch.annotations().get(Budget::SHARED_ANNOTATION).cloned()
}

/// Refuses a budget in dollars that some model's calls would not count toward.
pub fn check_prices(budget: Option<Budget>, team: &EvalTeamSpec) -> Result<(), Block> {
    match team.models().find(|model| model.price.is_none()) {
        Some(model) if budget.is_some_and(|budget| budget.usd.is_some()) => {
            Err(BlockReason::BatchInvalid.because(format!(
                "budget.usd is set, but the model {} has no price; set its price, or use budget.tokens",
                model.name
            )))
        }
        _ => Ok(()),
    }
}

/// Checks the batch's own budget and the one that it shares.
pub async fn check(store: &Store, batch: &EvalBatch, team: &EvalTeamSpec) -> Result<(), Hold> {
    check_prices(batch.spec.budget, team)?;
    if let Some(name) = shared_name(batch) {
        let shared = store.shared_budget(&batch.namespace().unwrap_or_default(), &name).await?;
        check_prices(Some(shared.budget), team)?;
    }
    Ok(())
}

pub fn exhausted(spent: Hindrance, settings: &Settings) -> Block {
    let Budget { tokens, usd } = settings.budget.unwrap_or_default();
    let amounts = [tokens.map(|tokens| format!("{tokens} tokens")), usd.map(|usd| format!("${usd}"))];
    let (which, whose) = match &settings.shared_budget {
        Some(name) if spent == Hindrance::SharedBudget => (format!("shared budget {name}"), "the campaign's "),
        _ => (format!("budget of {}", amounts.into_iter().flatten().collect::<Vec<_>>().join(" or ")), ""),
    };
    BlockReason::BudgetExhausted
        .because(format!("the {which} is spent; raise {whose}spec.budget to go on. Runs that it cut short go again."))
}
