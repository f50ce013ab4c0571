//! Names the passes, puts them in order and runs them. No pass is written here.

mod leftovers;
pub mod lowering;
pub mod recipes;
pub mod registry;
