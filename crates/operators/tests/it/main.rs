//! Operators against plain reference computations and against MySQL's answers.

mod aggregate;
mod harness;
mod mysql_answers;
mod resources;
mod rows;
mod window;

#[global_allocator]
static ALLOCATOR: reckon_meter::CountingAllocator = reckon_meter::CountingAllocator;
