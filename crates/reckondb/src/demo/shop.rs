//! The shop's tables, accounts and rows.

use fastrand::Rng;
use mysql::prelude::Queryable;
use mysql::{Conn, Result};

use super::Shutdown;

pub(super) const CUSTOMERS: u32 = 4000;
pub(super) const PRODUCTS: u32 = 500;
const ORDERS: u32 = 20_000;
const ITEMS_PER_ORDER: u32 = 4;
pub(super) const CATEGORIES: [&str; 5] = ["coffee", "tea", "cocoa", "cups", "kettles"];

pub(super) const MIGRATION: &str = "ALTER TABLE shop.order_items DROP INDEX by_order";

const DEFINITIONS: &str = "
    CREATE DATABASE shop;
    USE shop;
    CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40), email VARCHAR(60), UNIQUE by_email (email));
    CREATE TABLE products (
      id INT PRIMARY KEY, name VARCHAR(40), category VARCHAR(20), price DECIMAL(8, 2), stock INT,
      KEY by_category (category));
    CREATE TABLE orders (
      id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT, placed DATETIME, KEY by_customer (customer_id));
    CREATE TABLE order_items (
      id INT AUTO_INCREMENT PRIMARY KEY, order_id INT, product_id INT, quantity INT, KEY by_order (order_id));
    CREATE RESOURCE GROUP reports RU_PER_SEC = 10, PRIORITY = LOW, MEMORY_LIMIT = '256MB',
      QUERY_LIMIT = (PROCESSED_KEYS = 20000, ACTION = DRYRUN);
    CREATE USER storefront, checkout, support, warehouse, analyst;
    GRANT SELECT, INSERT, UPDATE ON shop.* TO storefront, checkout, support, warehouse, analyst;
    GRANT RESOURCE_GROUP_USER ON *.* TO analyst";

/// The shop is small, so little in it would be slow by the usual measure.
const OPENING: &str = "
    ANALYZE TABLE customers, products, orders, order_items;
    SET GLOBAL tidb_slow_log_threshold = 5";

pub(super) fn stock(root: &mut Conn, shutdown: &Shutdown) -> Result<()> {
    run_script(root, DEFINITIONS)?;
    let mut random = Rng::with_seed(1);
    let mut fill = |table: &str, count: u32, row: fn(u32, &mut Rng) -> String| {
        let ids: Vec<_> = (1..=count).collect();
        ids.chunks(2000).take_while(|_| !shutdown.has_begun()).try_for_each(|ids| {
            let rows: Vec<_> =
                ids.iter().map(|&id| format!("({id}, {})", row(id, &mut random))).collect();
            root.query_drop(format!("INSERT INTO {table} VALUES {}", rows.join(", ")))
        })
    };
    fill("customers", CUSTOMERS, |id, _| format!("'Customer {id}', 'customer{id}@example.com'"))?;
    fill("products", PRODUCTS, |id, random| {
        let category = CATEGORIES[id as usize % CATEGORIES.len()];
        format!("'{category} no. {id}', '{category}', {}.90, 1000", random.u32(2..60))
    })?;
    fill("orders", ORDERS, |id, random| {
        format!("{}, NOW() - INTERVAL {} MINUTE", random.u32(1..=CUSTOMERS), (ORDERS - id) * 5)
    })?;
    fill("order_items", ORDERS * ITEMS_PER_ORDER, |id, random| {
        format!(
            "{}, {}, {}",
            id.div_ceil(ITEMS_PER_ORDER),
            random.u32(1..=PRODUCTS),
            random.u32(1..4)
        )
    })?;
    run_script(root, OPENING)
}

fn run_script(root: &mut Conn, script: &str) -> Result<()> {
    script.split(';').try_for_each(|statement| root.query_drop(statement.trim()))
}
