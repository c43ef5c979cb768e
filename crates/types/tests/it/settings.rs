use reckon_types::{SqlMode, TimeZone};

#[test]
fn sql_modes_print_in_mysqls_order() {
    let printed = |names| SqlMode::parse(names).unwrap().to_string();
    assert_eq!(
        SqlMode::DEFAULT.to_string(),
        "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION"
    );
    assert_eq!(
        printed("ansi"),
        "REAL_AS_FLOAT,PIPES_AS_CONCAT,ANSI_QUOTES,IGNORE_SPACE,ONLY_FULL_GROUP_BY,ANSI"
    );
    assert_eq!(printed(",no_zero_date,,ansi_quotes"), "ANSI_QUOTES,NO_ZERO_DATE");
    assert_eq!(printed(""), "");
    assert!(SqlMode::parse("TRADITIONAL").unwrap().is_strict());
    assert_eq!(SqlMode::from_bits(1_168_113_696), Ok(SqlMode::DEFAULT));
    assert_eq!(SqlMode::from_bits(1 << 40).unwrap_err().code(), 1231);
    let error = SqlMode::parse("ANSI,NO_AUTO_CREATE_USER").unwrap_err();
    assert_eq!(
        error.message(),
        "Variable 'sql_mode' can't be set to the value of 'NO_AUTO_CREATE_USER'"
    );
}

#[test]
fn time_zones() {
    for (name, printed) in [
        ("system", "SYSTEM"),
        ("+5:3", "+05:03"),
        ("-13:59", "-13:59"),
        ("+14:00", "+14:00"),
        ("-00:00", "+00:00"),
        ("UTC", "UTC"),
    ] {
        assert_eq!(TimeZone::parse(name).unwrap().to_string(), printed);
    }
    for name in [
        "",
        "+14:01",
        "-14:00",
        "+01:60",
        "01:00",
        "+1",
        "Mars/Olympus",
        "+99999999999999999999:00",
    ] {
        assert_eq!(TimeZone::parse(name).unwrap_err().code(), 1298, "{name}");
    }
}
