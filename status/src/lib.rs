//! The status document: what needs the person, in the one shape that everything reads.
//!
//! A [`Cache`] holds what the checks last found. A [`Document`] is worked out from it on every
//! read, so ages and quiet hours are never stored.

mod bar;
mod cache;
mod document;
mod file;
mod item;
mod limit;
mod quiet;
pub mod secrets;
mod summary;
pub mod text;
mod toast;
pub mod widgets;

pub use bar::BarFormat;
pub use cache::{Cache, Findings, Stamp};
pub use document::{Document, Group, State};
pub use item::{Item, Kind};
pub use limit::MOST_ITEMS;
pub use quiet::QuietHours;
pub use summary::{Bar, Footer, Wording};
pub use toast::Announced;
