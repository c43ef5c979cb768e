use reckon_meter::Summary;

#[test]
fn an_empty_summary_allocates_nothing() {
    let mut summary = Summary::new();
    summary.record_many(5, 0);
    summary.merge(&Summary::new());
    assert_eq!((summary.heap_bytes(), summary.mean(), summary.quantile(0.5)), (0, 0, 0));
}

#[test]
fn repeated_values_weigh_by_their_count() {
    let mut summary = Summary::new();
    summary.record_many(200, 10);
    summary.record_many(10, 90);
    assert_eq!((summary.count(), summary.sum(), summary.mean()), (100, 2900, 29));
    assert_eq!((summary.min(), summary.max()), (10, 200));
    assert_eq!((summary.quantile(0.9), summary.quantile(0.91)), (10, 200));
}

#[test]
fn quantiles_are_within_one_percent_and_merging_loses_nothing() {
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let mut values: Vec<u64> = (0..8190).map(|_| random.u64(..) >> random.u32(..64)).collect();
    values.extend([0, u64::MAX]);

    let (mut whole, mut merged) = (Summary::new(), Summary::new());
    for chunk in values.chunks(7) {
        let mut part = Summary::new();
        for &value in chunk {
            part.record(value);
            whole.record(value);
        }
        merged.merge(&part);
    }
    assert_eq!(whole, merged);
    assert!(whole.heap_bytes() <= 22 * 1024);

    values.sort_unstable();
    for (index, &exact) in values.iter().enumerate() {
        let estimate = whole.quantile((index + 1) as f64 / values.len() as f64);
        assert!(estimate.abs_diff(exact) <= exact / 100, "{estimate} for {exact}");
    }
}
