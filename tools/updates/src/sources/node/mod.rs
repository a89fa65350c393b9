//! Global JavaScript packages: what npm, pnpm and bun have in common.

mod bun;
mod carry;
mod globals;
mod npm;
mod pnpm;
mod runtime;
mod settings;
mod tarballs;

pub(super) use bun::Bun;
pub(super) use carry::carry_globals;
pub(super) use npm::Npm;
pub(super) use pnpm::Pnpm;
