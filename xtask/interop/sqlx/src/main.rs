use std::env::var;
use std::error::Error;
use std::path::Path;

use sqlx::migrate::Migrator;
use sqlx::{Column, Executor, MySqlPool, SqlSafeStr, Statement, TypeInfo};

type Note = (u64, String, bool, Option<f64>, Option<Vec<u8>>);

fn main() -> Result<(), Box<dyn Error>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work())
}

async fn work() -> Result<(), Box<dyn Error>> {
    let (name, password, port) = (var("DB_NAME")?, var("DB_PASSWORD")?, var("DB_PORT")?);
    let pool = MySqlPool::connect(&format!("mysql://{name}:{password}@127.0.0.1:{port}/{name}")).await?;
    let migrator = Migrator::new(Path::new("migrations")).await?;
    for _ in 0..2 {
        migrator.run(&pool).await?;
    }

    let insert = |title| {
        let query = sqlx::query("INSERT INTO note VALUES (NULL, ?, ?, ?, ?)");
        query.bind(title).bind(true).bind(1.5).bind(vec![0_u8, 255])
    };
    assert_eq!(insert("Zoë").execute(&pool).await?.last_insert_id(), 1);
    let refusal = insert("zoe").execute(&pool).await.unwrap_err();
    assert!(refusal.as_database_error().is_some_and(|error| error.is_unique_violation()));
    let mut transaction = pool.begin().await?;
    insert("undone").execute(&mut *transaction).await?;
    transaction.rollback().await?;

    let notes: Vec<Note> = sqlx::query_as("SELECT * FROM note LIMIT ?").bind(9).fetch_all(&pool).await?;
    assert_eq!(notes, [(1, "Zoë".into(), true, Some(1.5), Some(vec![0, 255]))]);
    let summary = "SELECT COUNT(*), MAX(title), AVG(weight) FROM note WHERE done = ?";
    let summary: (i64, String, f64) = sqlx::query_as(summary).bind(true).fetch_one(&pool).await?;
    assert_eq!(summary, (1, "Zoë".into(), 1.5));

    let prepared = pool.prepare("SELECT * FROM note WHERE id = ?".into_sql_str()).await?;
    let types = Vec::from_iter(prepared.columns().iter().map(|column| column.type_info().name()));
    assert_eq!(types, ["BIGINT UNSIGNED", "VARCHAR", "BOOLEAN", "DOUBLE", "BLOB"]);
    Ok(())
}
