//! A workbook loads with the values that its user sees.

use serde_json::{Value, json};

use crate::support::workbook::{Workbook, formatted, zip};
use crate::support::{Outcome, Project, SAMPLE_BYTES, gzip};

#[track_caller]
fn loaded(keys: &str, workbook: &Workbook) -> (Project, Outcome) {
    let project = Project::with_sourcefile(keys);
    let outcome = project.load("a.xlsx", workbook.bytes());
    (project, outcome)
}

#[track_caller]
fn orders(keys: &str, workbook: &Workbook) -> Value {
    let (project, outcome) = loaded(keys, workbook);
    outcome.succeeds();
    project.orders()
}

#[test]
fn a_workbook_is_known_by_its_content_and_archived_as_it_is() {
    let file = Workbook::of(json!([["city", "open"], ["Växjö", true], ["Lund", false]])).bytes();
    let project = Project::new();
    project.load("no-extension", &file).succeeds();
    assert_eq!(project.orders(), json!([["Växjö", true], ["Lund", false]]));
    let raw = project.files("raw");
    assert_eq!(std::fs::read(&raw[0]).unwrap(), file);
}

#[test]
fn numbers_keep_the_digits_that_excel_shows_and_text_stays_text() {
    let number = |saved| formatted("General", saved);
    let workbook = Workbook::of(json!([
        ["price", "id", "code", "postcode", "digits"],
        [
            number("4.0999999999999996"),
            9007199254740993i64,
            "00731",
            formatted("00000", 731),
            "1"
        ],
        [
            number("7.0000000000000007E-2"),
            number("5.0"),
            11122,
            formatted("00000", 11122),
            "2"
        ],
    ]));
    assert_eq!(
        orders("", &workbook),
        json!([
            ["4.10", 9007199254740993i64, "00731", "00731", "1"],
            ["0.07", 5, "11122", "11122", "2"],
        ])
    );
}

#[test]
fn dates_times_and_durations_read_alike_in_both_epochs() {
    for (settings, day) in [("", 46389.0), (r#"<workbookPr date1904="1"/>"#, 44927.0)] {
        let row = [
            formatted("yyyy-mm-dd", day),
            formatted("yyyy-mm-dd hh:mm", day + 11.5 / 24.0),
            formatted("h:mm", 0.75),
            formatted("[h]:mm:ss", 1.5),
        ];
        let workbook = Workbook::of(json!([["day", "at", "time", "took"], row]));
        let (project, outcome) = loaded("", &workbook.settings(settings));
        outcome.succeeds();
        assert_eq!(
            project.orders(),
            json!([["2027-01-02", "2027-01-02 11:30:00", "18:00:00", "36:00:00"]])
        );
        assert_eq!(project.types("shop.orders")[..2], ["DATE", "TIMESTAMP"]);
    }
}

#[test]
fn shared_strings_keep_their_runs_and_spaces_and_are_not_null_when_empty() {
    let strings = r#"<si><t>note</t></si><si/><si><t/></si><si><t>NULL</t></si>
        <si><r><t xml:space="preserve"> a &amp; </t></r><r><rPr><b/></rPr><t>b_x000D_&#10;</t></r>
            <rPh><t>guide</t></rPh></si>"#;
    let shared = |index: u8| format!(r#"<c t="s"><v>{index}</v></c>"#);
    let rows = (0..5).map(|index| json!([shared(index), if index == 0 { "id" } else { "x" }]));
    let workbook = Workbook::of(rows.chain([json!([null, "x"])]).collect()).strings(strings);
    assert_eq!(
        orders("", &workbook),
        json!([
            ["", "x"],
            ["", "x"],
            ["NULL", "x"],
            [" a & b\r\n", "x"],
            [null, "x"]
        ])
    );
}

#[test]
fn every_filled_cell_is_read_among_gaps() {
    let text = |name, text| format!(r#"<c r="{name}" t="str"><v>{text}</v></c>"#);
    let rows = format!(
        r#"<row r="2">{}{}</row>
           <row r="3"><c r="D3"><v>1</v></c><c r="E3"><v>2</v></c></row>
           <row r="5"><c r="B5" s="1"/></row>
           <row r="6">{}{}</row>"#,
        text("B2", "name"),
        text("E2", "size"),
        text("B6", "Lund"),
        text("G6", "far"),
    );
    let (project, outcome) = loaded("", &Workbook::of_xml(rows));
    outcome.succeeds();
    assert_eq!(
        project.columns("shop.orders"),
        ["name", "column_4", "size", "column_7"]
    );
    assert_eq!(
        project.orders(),
        json!([[null, 1, 2, null], ["Lund", null, null, "far"]])
    );
}

#[test]
fn title_rows_are_passed_over_also_beside_a_margin() {
    let workbook = Workbook::of(json!([
        [null, null, "Cities"],
        [],
        [null, null, " City ", "Land"],
        [null, null, "Lund", "SE"],
    ]));
    let (project, outcome) = loaded("", &workbook);
    outcome.succeeds().says(&["1 title line"]);
    assert_eq!(project.columns("shop.orders"), ["city", "land"]);
    assert_eq!(project.orders(), json!([["Lund", "SE"]]));
}

#[test]
fn a_formula_gives_its_saved_value() {
    let workbook = Workbook::of(json!([
        ["id", "size"],
        [
            r#"<c t="str"><f>"a"</f><v>a</v></c>"#,
            "<c><f>1+1</f><v>2</v></c>"
        ],
        ["blank", r#"<c t="str"><f>""</f><v></v></c>"#],
        ["zero", r#"<c><f t="shared" si="0"/><v>0</v></c>"#],
        ["Total", "<c><f>SUM(B2:B4)</f><v>2</v></c>"],
    ]));
    let (project, outcome) = loaded("", &workbook);
    outcome.succeeds().says(&["B5 sums the cells above it"]);
    assert_eq!(
        project.orders(),
        json!([["a", 2], ["blank", null], ["zero", 0], ["Total", 2]])
    );
}

#[test]
fn a_formula_with_no_saved_value_is_a_reject() {
    for (settings, value) in [
        ("", ""),
        ("", "<v/>"),
        (r#"<calcPr fullCalcOnLoad="1"/>"#, "<v>0</v>"),
    ] {
        let formula = format!("<c><f>A2*2</f>{value}</c>");
        let workbook = Workbook::of(json!([["id", "twice"], [1, formula], [2, 4]]));
        let (project, outcome) = loaded("", &workbook.settings(settings));
        outcome.fails().says(&["B2", "no saved value", "Excel"]);
        assert_eq!(project.states(), ["held"]);
    }
}

#[test]
fn an_error_is_text_with_a_notice_or_else_a_reject() {
    let mut rows = vec![json!([1, 5]); SAMPLE_BYTES / 40];
    rows[0] = json!(["id", "size"]);
    rows.push(json!([2, r#"<c t="e"><f>1/0</f><v>#DIV/0!</v></c>"#]));
    let (cell, record) = (format!("B{}", rows.len()), rows.len() - 1);
    let workbook = Workbook::of(rows.into());
    let (project, outcome) = loaded("", &workbook);
    outcome.succeeds().says(&[&cell, "error"]);
    let last = "select size from shop.orders where id = 2";
    assert_eq!(project.rows(last), json!([["#DIV/0!"]]));

    let fields = "fields: [{ fieldKey: id }, { fieldKey: size, dataType: Integer }]";
    let (project, outcome) = loaded(&format!("maxRejectedPercent: 1\n{fields}"), &workbook);
    outcome.succeeds();
    assert_eq!(project.rejects(), json!([[record, "size", "#DIV/0!"]]));
    let original = project.rows("select record from shop.orders__rejects");
    assert_eq!(original, json!([["2\t#DIV/0!"]]));
}

#[test]
fn the_first_visible_sheet_with_values_is_read_unless_one_is_named() {
    let workbook = Workbook::default()
        .sheet(r#"name="Lists" state="hidden""#, json!([["id"], [1]]))
        .sheet(r#"name="Empty""#, json!([]))
        .sheet(r#"name="R&amp;D""#, json!([["id"], [3]]))
        .sheet(r#"name="2027""#, json!([["id"], [4]]));
    let (project, outcome) = loaded("", &workbook);
    outcome
        .succeeds()
        .says(&[r#""R&D" and not "Lists" (hidden), "Empty", "2027""#]);
    assert_eq!(project.orders(), json!([[3]]));
    for (keys, id) in [("sheet: lists", 1), ("sheet: 2027", 4), ("sheet: 3", 3)] {
        assert_eq!(orders(keys, &workbook), json!([[id]]));
    }
    let (_, outcome) = loaded("sheet: Sales", &workbook);
    outcome.fails().says(&["no sheet \"Sales\"", "\"R&D\""]);
}

fn with_notes() -> Workbook {
    Workbook::of(json!([
        ["notes", "fill", "this", "row"],
        ["aside", "id", "size"],
        [null, 1, 5, "aside"],
        [null, 2, 6],
        [null, "Total", 11],
    ]))
}

#[test]
fn a_single_table_is_the_range_without_its_totals() {
    let workbook = with_notes().table(r#"displayName="Sizes" ref="B2:C5" totalsRowCount="1""#);
    let (project, outcome) = loaded("", &workbook);
    outcome.succeeds().says(&["Sizes", "B2:C5", "totals"]);
    assert_eq!(project.orders(), json!([[1, 5], [2, 6]]));

    let (project, outcome) = loaded("", &with_notes().table(r#"ref="C3:C4" headerRowCount="0""#));
    outcome.succeeds();
    assert_eq!(project.columns("shop.orders"), ["column1"]);
    assert_eq!(project.orders(), json!([[5], [6]]));
}

#[test]
fn a_range_chooses_among_several_tables() {
    let workbook = with_notes().table(r#"ref="B2:B4""#).table(r#"ref="C2:C4""#);
    let (_, outcome) = loaded("", &workbook);
    outcome.fails().says(&["several tables", "range", "C2:C4"]);
    assert_eq!(orders("range: B2:C3", &workbook), json!([[1, 5]]));
    assert_eq!(orders("range: C2:C", &workbook), json!([[5], [6], [11]]));
    loaded("range: K2:L9", &workbook).1.fails().says(&["K2:L9"]);
    let (_, outcome) = loaded("range: C2-C4", &workbook);
    outcome.refuses_to_start().says(&["A5:F15"]);
}

#[test]
fn a_long_sheet_with_prefixes_and_no_row_numbers_keeps_its_order_and_range() {
    let row = |id| format!("<x:row><x:c><x:v>{id}</x:v></x:c></x:row><x:row/>");
    let rows: String = (1..=40_000).map(row).collect();
    let header = r#"<x:row><x:c t="str"><x:v>id</x:v></x:c></x:row>"#;
    let workbook = Workbook::of_xml(header.to_owned() + &rows);
    let (project, outcome) = loaded("range: A1:A70000", &workbook);
    outcome.succeeds();
    assert_eq!(
        project.rows("select count(*), bool_and(id = __row) from shop.orders"),
        json!([[35_000, true]])
    );
}

/// The start of an old Office file, whose directory lists one stream.
fn compound(stream: &str) -> Vec<u8> {
    let mut file = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec();
    file.resize(512, 0);
    file[30] = 9;
    file.extend(stream.encode_utf16().flat_map(u16::to_le_bytes));
    file
}

#[test]
fn what_is_not_a_readable_workbook_is_held_with_its_cause() {
    let workbook = Workbook::of(json!([["id"], [1]]));
    let whole = workbook.bytes();
    let mut unfinished = workbook.parts();
    unfinished[0].1 = unfinished[0].1.replace("</sheetData></worksheet>", "");
    let project = Project::new();
    for (name, file, cause) in [
        ("a.xls", compound("Workbook"), [".xls)", "save it as"]),
        (
            "b.xlsx",
            compound("EncryptedPackage"),
            ["encrypted", "without the password"],
        ),
        (
            "c.ods",
            zip([("mimetype", ""), ("content.xml", "")]),
            [".ods)", "save it as"],
        ),
        (
            "d.zip",
            zip([("a.csv", "id\n1\n")]),
            ["zip archive", "unpack"],
        ),
        (
            "e.xlsx",
            whole[..whole.len() / 2].to_vec(),
            ["cut short", "sent again"],
        ),
        ("f.xlsx", zip(unfinished), ["cut short", "sent again"]),
        ("g.xlsx", b"id\n1\n".to_vec(), ["not an xlsx", "fileType"]),
        ("h.xlsx.gz", gzip(&whole), ["inside a gzip", "xlsx"]),
    ] {
        project.load(name, file).fails().says(&cause);
    }
    assert_eq!(project.states(), ["held"; 8]);
}
