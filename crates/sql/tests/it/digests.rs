use reckon_sql::{Dialect, Digest, normalize, quote_identifier};

fn normalized(sql: &str) -> String {
    normalize(sql.as_bytes(), &Dialect::default())
}

#[test]
fn digests_equal_those_that_tidb_publishes() {
    let cases = [
        ("SELECT 1", "e1c71d1661ae46e09b7aaec1c390957f0d6260410df4e4bc71b9c8d681021471"),
        (
            "select 1 from b where id in (1, 3, '3', 1, 2, 3, 4)",
            "e1c8cc2738f596dc24f15ef8eb55e0d902910d7298983496362a7b46dbc0b310",
        ),
        (
            "select sleep(2) from t",
            "4adbc838b86c573265d4b39a3979d0a362b5f0336c91c26930c83ab187701a55",
        ),
    ];
    for (sql, hex) in cases {
        let digest = Digest::of(normalized(sql).as_bytes());
        assert_eq!(digest.to_string(), hex);
        assert_eq!(hex.to_uppercase().parse(), Ok(digest));
        assert!(hex[1..].parse::<Digest>().is_err());
    }
}

#[test]
fn normalization() {
    let cases = [
        ("insert into t values (1,1), (2,2)", "insert into `t` values ( ... )"),
        ("INSERT t VALUES (-1), (NULL), (?);", "insert `t` values ( ... )"),
        ("insert t values (_binary 'a', N'b'), (_binary 'c', 1)", "insert `t` values ( ... )"),
        ("select count(*) from t order by 1", "select count ( ? ) from `t` order by 1"),
        ("select COUNT (a), count, 2*3", "select count ( `a` ) , `count` , ? * ?"),
        (
            "select /*+ h() */ * /* c */ from `T` use index for join (i), É # c",
            "select * from `t` , `é`",
        ),
        (
            "select -1, a - 1, (+2) where b <= -.5 and c <> -1",
            "select ? , `a` - ? , ( ? ) where `b` <= ? and `c` <> - ?",
        ),
        (
            "select user.*, t.order, status where a is null",
            "select `user` . * , `t` . `order` , status where `a` is ?",
        ),
        (
            "table t order by f(1, 2) desc, 3 limit 4, 5",
            "table `t` order by `f` ( ... ) desc , 3 limit ...",
        ),
        ("/*!40101 SET @A = @@Session.X, @'b' = 0x1 */", "set @a = @@session.x , @b = ?"),
        ("select 'never closed", "select ?"),
        ("-- nothing", ""),
    ];
    for (sql, text) in cases {
        assert_eq!(normalized(sql), text);
    }
}

#[test]
fn a_quoted_name_cannot_end_its_quotes() {
    assert_eq!(quote_identifier("a`b"), "`a``b`");
}
