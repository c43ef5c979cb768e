mod analyze_budget;
mod analyze_faults;
mod fixture;
mod regions;
mod scans;
