//! The resource types, from which `crds/` is generated.

pub mod canonical;
mod duration;

pub use duration::Duration;
