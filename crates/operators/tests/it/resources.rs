//! What operators pull and hold, and how they stop.

use std::sync::Arc;

use reckon_error::Result;
use reckon_expr::{BindOptions, Context};
use reckon_meter::{Interrupt, MemoryScope};
use reckon_operators::{Limit, Measured, Operator, OperatorStats, Step, Window, WindowCall};
use reckon_types::Batch;

use crate::harness::*;

/// The steps that read all their input before they return a row.
fn blocking_steps(table: &Table) -> [Step; 4] {
    let keys = table.keys(&[(TEXT, false), (ID, true)]);
    let sum = WindowCall::new("SUM", table.columns(&[INT]), None, &[], &BindOptions::default());
    let window =
        Window { partition_by: Vec::new(), order_by: Vec::new(), calls: vec![sum.unwrap()] };
    let calls = vec![table.call("MAX", &[TEXT], false), table.call("COUNT", &[INT], true)];
    [
        Step::Sort(keys.clone()),
        Step::TopN { keys, limit: Limit::new(0, 5000) },
        Step::Aggregate(table.grouped(&[ID], calls)),
        Step::Window(window),
    ]
}

/// Kills the statement once it has given so many batches, and never checks for that itself.
struct Killer {
    input: Box<dyn Operator>,
    batches_left: usize,
}

impl Operator for Killer {
    fn next(&mut self, cx: &Context) -> Result<Option<Batch>> {
        assert!(cx.check().is_ok(), "pulled after the kill");
        match self.batches_left {
            0 => cx.ledger.cancel(Interrupt::Killed),
            _ => self.batches_left -= 1,
        }
        self.input.next(cx)
    }
}

#[test]
fn a_kill_stops_reading_and_computing() {
    let table = Table::random(100);
    let kill = |step: &Step, batches_left| {
        let cx = context(10);
        let input = Killer { input: table.source(&cx), batches_left };
        let mut operator = Arc::new(step.clone()).build(Box::new(input), &cx).unwrap();
        assert_eq!(operator.next(&cx).unwrap_err().code(), 1317, "{}", step.name());
    };
    for step in &blocking_steps(&table) {
        kill(step, 3);
        kill(step, 10);
    }
    kill(&Step::Filter(int(0)), 3);
    kill(&Step::Limit(Limit::new(90, 1)), 3);
    kill(&Step::Aggregate(table.grouped(&[], vec![table.call("COUNT", &[], false)])), 3);
}

/// The statistics of the input and of the step.
fn measure(table: &Table, step: Step) -> [Arc<OperatorStats>; 2] {
    let (cx, stats) = (context(10), <[Arc<OperatorStats>; 2]>::default());
    let input = Measured::new("Source", table.source(&cx), Some(stats[0].clone()));
    let operator = Arc::new(step).build(Box::new(input), &cx).unwrap();
    let mut operator = Measured::new("Sort", operator, Some(stats[1].clone()));
    while operator.next(&cx).unwrap().is_some() {}
    stats
}

#[test]
fn a_limit_pulls_no_more_than_it_needs() {
    let table = Table::random(100);
    for (offset, count, pulls) in [(0, 0, 0), (50, 0, 0), (0, 10, 1), (5, 10, 2)] {
        let [input, output] = measure(&table, Step::Limit(Limit::new(offset, count)));
        assert_eq!((input.loops(), input.rows(), output.rows()), (pulls, pulls * 10, count));
    }
    let none = Step::TopN { keys: table.keys(&[(ID, false)]), limit: Limit::new(3, 0) };
    assert_eq!(measure(&table, none)[0].loops(), 0);
}

#[test]
fn top_n_holds_little_even_when_every_row_is_a_new_best() {
    let table = Table::random(5000);
    let keys = table.keys(&[(ID, true)]);
    let top = Step::TopN { keys: keys.clone(), limit: Limit::new(0, 15) };
    let [top, sort] = [top, Step::Sort(keys)].map(|step| measure(&table, step)[1].peak_bytes());
    assert!(top > 0 && top * 20 < sort, "{top}, {sort}");
}

#[test]
fn held_bytes_are_close_to_what_the_allocator_counts() {
    let table = Table::random(20_000);
    for step in blocking_steps(&table).map(Arc::new) {
        let cx = context(1024);
        let _scope = MemoryScope::enter(&cx.ledger);
        let mut operator = step.build(table.source(&cx), &cx).unwrap();
        operator.next(&cx).unwrap();
        let ratio = operator.held_bytes() as f64 / cx.ledger.totals().mem_bytes as f64;
        assert!((0.75..1.25).contains(&ratio), "{}: {ratio}", step.name());
    }
}
