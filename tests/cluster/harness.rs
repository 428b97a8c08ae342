//! A namespace for each test, the manifests to apply in it, and the programs that do so.

mod namespace;
pub mod node;
mod programs;
mod resources;

pub use namespace::{Namespace, condition, fetch, fetch_from_pod};
pub use programs::{SYSTEM, execute, helm, kubectl, kubectl_eval, operator_pod, shell, sql, try_kubectl};
pub use resources::{MODEL, batch, campaign, question, sums, team};
