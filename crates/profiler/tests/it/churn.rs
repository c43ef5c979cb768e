#[path = "../../examples/soak/churn.rs"]
mod workload;

#[test]
fn thread_churn_allocation_and_panics_at_the_highest_rate() {
    let _turn = crate::take_turn();
    let outcome = workload::run(60);
    assert_eq!(outcome.panics, outcome.threads * workload::PANICS_PER_THREAD);
    let in_panics = outcome
        .profile
        .stacks()
        .into_iter()
        .filter(|it| crate::calls(it, "_Unwind_RaiseException"));
    assert!(in_panics.count() > 0);
}
