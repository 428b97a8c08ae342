//! What one call shows of a whole tool. The database weighs the signs of all workers: see `migrations/0005_tools.sql`.

use jiff::Timestamp;

#[derive(Clone, Debug)]
pub struct Sign {
    /// Its name in `spec.tools`.
    pub tool: String,
    /// When a call that worked ended, or when one that failed began.
    pub at: Timestamp,
    /// Set if the call failed: what to tell the user should the tool prove to be gone.
    pub doubt: Option<String>,
}
