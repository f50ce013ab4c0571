//! The library as an embedding program sees it. These are one executable because each takes long to link.

mod cache;
mod cases;
mod custom_target;
mod embedding;
mod front_end;
mod lockstep;
mod modules;
mod programs;
mod session;
mod simulator;
mod soak;
mod subgroups;
mod support;
mod sweep;
mod tidy;
mod tuning;
mod wrapping;
