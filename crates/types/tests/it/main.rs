mod columns;
mod decimals;
mod keys;
mod random;
mod recorded;
mod settings;
mod temporals;
