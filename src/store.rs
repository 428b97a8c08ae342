//! All SQL, and the database that it runs on.

pub mod private;
