//! The shop's clients.

use std::time::{Duration, Instant};

use fastrand::{choice, u32 as random};
use mysql::prelude::Queryable;
use mysql::{Conn, Result};

use super::shop::{CATEGORIES, CUSTOMERS, PRODUCTS};
use super::{Shutdown, say};

const REFUSED_BY_WATCH: u16 = 8254;

pub(super) struct Workload {
    pub(super) user: &'static str,
    /// The usual rest before a visit.
    pause_ms: u64,
    visit: fn(&mut Conn) -> Result<()>,
}

pub(super) static WORKLOADS: [Workload; 5] = [
    Workload { user: "storefront", pause_ms: 8, visit: browse },
    Workload { user: "checkout", pause_ms: 50, visit: buy },
    Workload { user: "support", pause_ms: 10, visit: list_purchases },
    Workload { user: "warehouse", pause_ms: 4000, visit: restock },
    Workload { user: "analyst", pause_ms: 5000, visit: report },
];

impl Workload {
    /// As an application would, it goes on after a statement fails.
    pub(super) fn run(&self, mut connection: Conn, shutdown: &Shutdown) {
        let opened = Instant::now();
        let mut was_refused = false;
        // Customers come in waves. Resting first keeps the slow clients out of the migration's way.
        let wave = || (opened.elapsed().as_secs_f64() / 9.0 + self.pause_ms as f64).sin();
        while shutdown.wait(Duration::from_millis(self.pause_ms).mul_f64(1.0 + 0.4 * wave())) {
            let is_refused = match (self.visit)(&mut connection) {
                Ok(()) => false,
                Err(mysql::Error::MySqlError(error)) => {
                    // If this fails too, so will the next visit.
                    let _ = connection.query_drop("ROLLBACK");
                    error.code == REFUSED_BY_WATCH
                }
                Err(_) => return,
            };
            if is_refused && !was_refused {
                say(&format!(
                    "A watch now refuses {}'s query, with error {REFUSED_BY_WATCH}.",
                    self.user
                ));
            }
            was_refused = is_refused;
        }
    }
}

fn browse(connection: &mut Conn) -> Result<()> {
    let product = random(1..=PRODUCTS);
    let customer = random(1..=CUSTOMERS);
    connection.exec_drop("SELECT name, price, stock FROM products WHERE id = ?", (product,))?;
    match random(0..3) {
        0 => connection.exec_drop(
            "SELECT id, name, price FROM products WHERE category = ? ORDER BY price LIMIT 20",
            (choice(CATEGORIES),),
        ),
        1 => connection.exec_drop(
            "SELECT id, placed FROM orders WHERE customer_id = ? ORDER BY placed DESC LIMIT 5",
            (customer,),
        ),
        _ => connection.exec_drop(
            "SELECT id, name FROM customers WHERE email = ?",
            (format!("customer{customer}@example.com"),),
        ),
    }
}

fn buy(connection: &mut Conn) -> Result<()> {
    let product = random(1..=PRODUCTS);
    let customer = random(1..=CUSTOMERS);
    connection.query_drop("BEGIN")?;
    connection
        .exec_drop("INSERT INTO orders (customer_id, placed) VALUES (?, NOW())", (customer,))?;
    connection.exec_drop(
        "INSERT INTO order_items (order_id, product_id, quantity) VALUES (?, ?, 1)",
        (connection.last_insert_id(), product),
    )?;
    connection.exec_drop("UPDATE products SET stock = stock - 1 WHERE id = ?", (product,))?;
    connection.query_drop("COMMIT")
}

/// The bad query. Without its index it reads every item of every order.
fn list_purchases(connection: &mut Conn) -> Result<()> {
    connection.query_drop(format!(
        "SELECT p.name, SUM(i.quantity) AS bought FROM orders o \
         JOIN order_items i ON i.order_id = o.id JOIN products p ON p.id = i.product_id \
         WHERE o.customer_id = {} GROUP BY p.name ORDER BY bought DESC LIMIT 10",
        random(1..=CUSTOMERS)
    ))
}

/// It dawdles with rows locked, so that there are lock waits to see.
fn restock(connection: &mut Conn) -> Result<()> {
    let first = random(1..=PRODUCTS - 20);
    connection.query_drop("BEGIN")?;
    connection.exec_drop(
        "UPDATE products SET stock = 1000 WHERE id BETWEEN ? AND ?",
        (first, first + 20),
    )?;
    connection.query_drop("DO SLEEP(3)")?;
    connection.query_drop("COMMIT")
}

fn report(connection: &mut Conn) -> Result<()> {
    connection.query_drop(
        "SELECT /*+ RESOURCE_GROUP(reports) */ product_id, SUM(quantity) AS sold FROM order_items \
         GROUP BY product_id ORDER BY sold DESC LIMIT 10",
    )
}
