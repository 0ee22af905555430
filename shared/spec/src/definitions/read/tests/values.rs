use super::*;
use crate::DataType;

#[test]
fn scalars_are_text_until_the_schema_says_otherwise() {
    let read = sourcefile(
        "active: 0\ntargetMethod: Replace\nfileType: csv\nfileCompressionLevel: ${var:level}\n\
         folder: in-${var:bucket}\ndescription:\nmaxRejectedPercent: 0.5\nowners: [data-team]\n\
         fields: [{ fieldKey: 007, required: TRUE }, { fieldKey: no, dataType: float }]",
    );
    assert!(!read.active && read.fields[0].required);
    assert_eq!(read.target_method, Some(TargetMethod::Overwrite));
    assert_eq!(read.file_type, Some(FileType::Csv));
    assert_eq!(read.file_compression_level, 7);
    assert_eq!(read.max_rejected_percent, 0.5);
    assert_eq!(read.about.folder.as_deref(), Some("in-dev"));
    assert_eq!(read.about.description, None);
    assert_eq!(read.fields[0].key(), "007");
    assert_eq!(read.fields[1].key(), "no");
    assert_eq!(read.fields[1].data_type, Some(DataType::Float));
}

#[test]
fn delimiters_have_several_spellings() {
    for (written, meant) in [
        (r"'\t'", '\t'),
        (r#""\t""#, '\t'),
        ("tab", '\t'),
        ("~", '~'),
    ] {
        let read = sourcefile(&format!("columnDelimiter: {written}"));
        assert_eq!(read.column_delimiter, Some(meant));
    }
}

#[test]
fn a_secret_stays_as_it_is_written() {
    let keys = "url: pg://${var:bucket}:${secret:PW}@db\nAddServiceColVal: eu\n---\n---\n";
    let read = read(&format!("\u{feff}{CONNECTION}{keys}").replace('\n', "\r\n")).unwrap();
    let [Definition::Connection(connection)] = &read[..] else {
        panic!("{read:?}");
    };
    assert_eq!(connection.url.as_deref(), Some("pg://dev:${secret:PW}@db"));
    assert_eq!(connection.add_service_col_val.as_deref(), Some("eu"));
}

#[test]
fn json_may_have_tabs_an_array_and_surrogate_pairs() {
    let text = "[\n\t{\n\t\t\"kind\":\t\"sourcefile\",\"system\":\"shop\",\"active\":\ttrue,\n\
                \t\t\"sourceFilename\":\"orders\",\"fileType\":null,\n\
                \t\t\"folder\":\"\\ud83d\\ude00\\\\ud83d\\/\\u00e9\"\n\t}\n]";
    let read = read_definitions(&[file("a.json", text)], &settings()).unwrap();
    let expected = sourcefile(r"folder: 😀\ud83d/é");
    assert_eq!(read, [Definition::Sourcefile(expected)]);
}

#[test]
fn own_keys_win_over_merged_ones() {
    let read =
        sourcefile("fields:\n- &a { fieldKey: a, dataType: Date }\n- { <<: [*a], fieldKey: b }");
    assert_eq!(read.fields[1].key(), "b");
    assert_eq!(read.fields[1].data_type, Some(DataType::Date));
}

#[test]
fn idle_keys_are_those_that_are_set() {
    let read = |text| read_settings(&file("sluss.yaml", text)).unwrap();
    assert_eq!(read("# nothing"), Settings::default());
    assert!(read("timeZone: Europe/Oslo").idle_keys().is_empty());
    let idle = read("fileEncodings: [utf-8]\nstacks:\n  prod:").idle_keys();
    assert_eq!(idle, ["fileEncodings"]);
}
