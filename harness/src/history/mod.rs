//! What earlier runs found.

mod fingerprint;
mod past;
mod score;

pub use fingerprint::{Index, fingerprint};
pub use past::Past;
pub use score::Latest;
