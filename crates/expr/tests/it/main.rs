mod answers;
mod binder;
mod execution;
mod planning;
