mod columns;
mod decimals;
mod json;
mod keys;
mod random;
mod recorded;
mod settings;
mod temporals;
