//! Every type arrives exactly.

use serde_json::Value;

use crate::support::Fixture;

const OWN_TYPES: &str = "
    CREATE TYPE mood AS ENUM ('sad', 'glad ö');
    CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN price AS numeric(7,2);
    CREATE DOMAIN list_price AS price CHECK (VALUE > 0);
    CREATE DOMAIN tags AS text[];";

/// What none of the cases may depend on.
const ODD_SETTINGS: &str = "
    ALTER DATABASE {role} SET DateStyle = 'German';
    ALTER DATABASE {role} SET IntervalStyle = 'sql_standard';
    ALTER DATABASE {role} SET TimeZone = 'Asia/Kathmandu';
    ALTER DATABASE {role} SET extra_float_digits = -10;
    ALTER DATABASE {role} SET bytea_output = 'escape';
    ALTER DATABASE {role} SET client_encoding = 'LATIN1';";

/// A type, a value of it, the Sluss type, and the value as Arrow shows it (`=` if it is the same).
const CASES: &str = r#"
    smallint         | -32768                    | Integer        | =
    integer          | 2147483647                | Integer        | =
    bigint           | -9223372036854775808      | Integer        | =
    oid              | 4294967295                | Integer        | =
    numeric(12,2)    | -9999999999.99            | Decimal(12,2)  | =
    numeric(12,2)    | 0                         | Decimal(12,2)  | 0.00
    numeric(9)       | 100000000                 | Decimal(9,0)   | =
    numeric(38,0)    | 99999999999999999999999999999999999999    | Decimal(38,0)  | =
    numeric(38,37)   | -9.9999999999999999999999999999999999999  | Decimal(38,37) | =
    numeric(38,38)   | 0.00000000000000000000000000000000000001  | Decimal(38,38) | =
    numeric(39,1)    | 99999999999999999999999999999999999999.9  | Varchar        | =
    numeric(2,-3)    | 99000                     | Decimal(5,0)   | =
    numeric(2,-40)   | 1e40                      | Varchar        | 10000000000000000000000000000000000000000
    numeric(3,5)     | 0.00999                   | Decimal(5,5)   | =
    numeric          | -12345678901234567890123456789012345678901.500 | inferred | =
    money            | -92233720368547758.08     | Decimal(19,2)  | =
    real             | 0.1                       | Float          | =
    real             | -Infinity                 | Float          | -inf
    double precision | 0.30000000000000004       | Float          | =
    double precision | NaN                       | Float          | =
    boolean          | true                      | Boolean        | =
    boolean          | false                     | Boolean        | =
    date             | 0001-01-01                | Date           | =
    date             | 9999-12-31                | Date           | =
    timestamp        | 0001-01-01T00:00:00       | Timestamp      | =
    timestamp        | 9999-12-31T23:59:59.999999 | Timestamp     | =
    timestamptz      | 1970-01-01 01:59:59.000001+02 | TimestampTz | 1969-12-31T23:59:59.000001Z
    time             | 00:00:00                  | Time           | =
    time             | 24:00:00                  | Time           | =
    time             | 10:20:30.0450             | Time           | 10:20:30.045
    text             | Lämna "vid" dörren \N 🚪  | Varchar        | =
    text             |                           | Varchar        | =
    varchar(3)       | åäö                       | Varchar        | =
    char(2)          | se                        | Varchar        | =
    "char"           | x                         | Varchar        | =
    name             | orders                    | Varchar        | =
    bytea            | \x00ff10                  | Binary         | 00ff10
    json             | {"b": 1.10,  "b": 1e999}  | Json           | =
    jsonb            | {"a": 12345678901234567890.10} | Json      | =
    jsonb            | null                      | Json           | =
    bigint[]         | {{9223372036854775807,NULL},{1,2}} | Json  | [[9223372036854775807,null],[1,2]]
    numeric[]        | {0.100000000000000000000001,NaN}   | Json  | [0.100000000000000000000001,"NaN"]
    float8[]         | {0.30000000000000004}     | Json           | [0.30000000000000004]
    money[]          | {1234.50}                 | Json           | [1234.50]
    text[]           | {}                        | Json           | []
    bytea[]          | {"\\x00"}                 | Json           | ["\\x00"]
    timestamptz[]    | {2026-01-02T03:04:05Z}    | Json           | ["2026-01-02T03:04:05+00:00"]
    mood[]           | {sad}                     | Json           | ["sad"]
    tags             | {"a,b",NULL}              | Json           | ["a,b",null]
    list_price       | 1.50                      | Decimal(7,2)   | =
    uuid             | a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 | Varchar | =
    mood             | glad ö                    | Varchar        | =
    interval         | 1 year 2 mons -3 days +04:05:06.000007 | Varchar | =
    timetz           | 04:05:06.5+05:45          | Varchar        | =
    daterange        | [2026-01-02,2026-02-01)   | Varchar        | =
    tstzrange        | ["2026-01-02 03:00:00+00",) | Varchar      | =
    inet             | 192.0.2.1                 | Varchar        | =
    bit(4)           | 0101                      | Varchar        | =
    point            | (0.30000000000000004,2)   | Varchar        | =
    xml              | <a>ö</a>                  | Varchar        | =
    pair             | (1,"a b")                 | Varchar        | =
    pair             | (,)                       | Varchar        | ="#;

#[test]
fn every_type_arrives_exactly_and_null_stays_null() {
    let cases: Vec<Vec<&str>> = (CASES.trim().lines())
        .map(|line| line.split('|').map(str::trim).collect())
        .collect();
    let columns: Vec<_> = (cases.iter().enumerate())
        .map(|(index, case)| format!("'{}'::{} AS c{index}", case[1], case[0]))
        .collect();
    let fixture = Fixture::new(OWN_TYPES);
    fixture.run(&format!("CREATE TABLE t AS SELECT {}", columns.join(", ")));
    fixture.run("INSERT INTO t DEFAULT VALUES");
    fixture.run(ODD_SETTINGS);

    let landed = fixture.export("t");
    assert_eq!(landed.columns.len(), cases.len());
    for (case, column) in cases.iter().zip(&landed.columns) {
        let data_type = column
            .data_type
            .map_or("inferred".into(), |t| t.to_string());
        assert_eq!(data_type, case[2], "{case:?}");
        let shown = if case[3] == "=" { case[1] } else { case[3] };
        assert_eq!(
            landed.cells(&column.name),
            [Some(shown.into()), None],
            "{case:?}"
        );
    }
    assert_eq!(landed.cells("__unfit"), [None, None]);
}

#[test]
fn random_decimals_times_and_padded_text_read_as_the_server_shows_them() {
    let fixture = Fixture::new(
        "SELECT setseed(0.5);
         CREATE TABLE t AS
         SELECT ((random() - 0.5)::numeric * 10::numeric ^ (n % 31))::numeric(38,7) AS wide,
                (random() * 100)::numeric(5,2) AS narrow,
                time '00:00' + random() * interval '1 day' AS clock,
                date '0001-01-01' + (random() * 3652058)::int AS day,
                n::char(6) AS padded
         FROM generate_series(1, 20000) n",
    );
    let landed = fixture.export("t");
    for column in ["wide", "narrow", "clock", "day", "padded"] {
        let shown = fixture.run(&format!("SELECT {column} FROM t"));
        assert!(landed.cells(column) == shown, "{column} differs");
    }
}

#[test]
fn a_value_with_no_counterpart_is_kept_as_text() {
    let fixture = Fixture::new(
        "SET TimeZone = 'UTC';
         CREATE TABLE t (d date, ts timestamp, tz timestamptz, n numeric(5,2), free numeric);
         INSERT INTO t VALUES
             ('infinity', 'infinity', '-infinity', 'NaN', 'NaN'),
             ('-infinity', '10000-01-01', '0001-12-31 23:59:59.999999+00 BC', 'NaN', 'Infinity'),
             ('0001-12-31 BC', '4714-11-24 00:00:01.5 BC', '294276-12-31 23:59:59+00', 'NaN', '-Infinity'),
             ('10000-01-01', '-infinity', 'infinity', 'NaN', 'NaN'),
             ('5874897-12-31', '0401-02-29 BC', '12000-02-29 12:00+00', 'NaN', 'NaN')",
    );
    let landed = fixture.export("t");
    let unfit: Vec<Value> = (landed.texts("__unfit").iter())
        .map(|json| serde_json::from_str(json).unwrap())
        .collect();
    for column in ["d", "ts", "tz", "n", "free"] {
        assert_eq!(landed.cells(column), vec![None; 5]);
        let kept: Vec<_> = (unfit.iter())
            .map(|row| row[column].as_str().map(str::to_owned))
            .collect();
        assert_eq!(kept, fixture.run(&format!("SELECT {column} FROM t")));
    }
}
