mod analyze_budget;
mod analyze_faults;
mod column_cache;
mod fixture;
mod regions;
mod scans;
