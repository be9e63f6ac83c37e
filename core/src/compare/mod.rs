//! Comparing numbers, strings and addresses: with each other, and with reference files.

mod addresses;
mod assertions;
mod closeness;
mod flat;
mod foreign;
mod number;
mod numbers;
mod reference;
mod strings;
#[cfg(test)]
mod tests;
mod tolerance;

pub use addresses::{check_null, check_same};
pub use assertions::refute;
pub use closeness::{check_close, close};
pub use flat::{Flat, Numbers};
pub use reference::{Recordable, Restorable};
pub use strings::check_strings;
pub use tolerance::{Given, Tolerance};
