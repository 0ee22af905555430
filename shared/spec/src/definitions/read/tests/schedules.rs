use super::*;

/// Two lines for the connection, then one for each export: `alias`, and its other keys.
fn exports(exports: &[(&str, &str)]) -> String {
    let mut text = "- { kind: connection, system: shop, type: database,\n    \
                    operator: postgresql, url: x }\n"
        .to_owned();
    for (alias, keys) in exports {
        text +=
            &format!("- {{ kind: export, system: shop, alias: {alias}, fromClause: t, {keys} }}\n");
    }
    text
}

#[test]
fn keys_that_cannot_be_followed_are_refused_at_their_line() {
    for (keys, reason) in [
        (
            "whereClause: 'a > [__NOW__]'",
            "the time token \"[__NOW__]\"",
        ),
        ("whereClause: 'WHERE ;'", "whereClause is empty"),
        ("suffix: '[__SCHEDULEDTIME'", "end with __]"),
        ("dateTimeFormat: HIVE_HOUR", "cannot be the default"),
        ("cron: '61 * * * *'", "cannot be used"),
        ("cron: '0 0 30 2 *'", "no day matches"),
        ("scheduleCycle: cron", "needs cron"),
        ("scheduleCycle: daily, cron: '@daily'", "does not go with"),
        ("cron: '@daily', scheduleCycleInterval: 2", "takes no"),
        (
            "cron: '@daily', scheduleDoNotStartBeforeTime: '2:30'",
            "itself",
        ),
        ("scheduleCycle: daily, scheduleCycleInterval: 0", "from 1"),
        (
            "scheduleCycle: daily, scheduleDoNotStartBeforeTime: '25:00'",
            "not a time",
        ),
        ("scheduleCycleInterval: 2", "needs a scheduleCycle"),
        ("after: [order]", "did you mean shop.orders"),
        ("after: [orders]", "wait for itself"),
    ] {
        assert_problems(read(&exports(&[("orders", keys)])), &[(3, reason)]);
    }
}

#[test]
fn a_wait_that_could_never_end_is_refused() {
    let cycle = [
        ("a", "after: [b]"),
        ("b", "after: [shop.a]"),
        ("c", "after: [a]"),
    ];
    assert_problems(read(&exports(&cycle)), &[(3, "itself"), (4, "itself")]);
    let unscheduled = [("a", "scheduleCycle: daily, after: [b]"), ("b", "")];
    assert_problems(read(&exports(&unscheduled)), &[(3, "has no schedule")]);
}

#[test]
fn a_window_may_not_overwrite_its_table() {
    let with = |clause: &str| {
        let text = exports(&[("a", &format!("whereClause: '{clause}'"))])
            + "- { kind: sourcefile, system: shop, sourceFilename: a, targetMethod: overwrite }";
        read(&text)
    };
    assert_problems(with("a > [__LASTEXECUTION__]"), &[(4, "would lose rows")]);
    assert_problems(with("a > 1"), &[]);
}
