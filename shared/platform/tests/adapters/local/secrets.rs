use std::io::Write;
use std::{env, fs};

use secrecy::ExposeSecret;
use sluss_spec::Result;

use super::new_project;
use crate::conformance;

fn read(file: &str, name: &str) -> Result<String> {
    let (project, platform) = new_project();
    fs::write(project.path().join(".env"), file).unwrap();
    Ok(platform.secrets.get(name)?.expose_secret().to_owned())
}

#[test]
fn conform() {
    let (project, platform) = new_project();
    let file = fs::File::create(project.path().join(".env")).unwrap();
    let store = |name: &str, value: &str| writeln!(&file, "{name}='{value}'").unwrap();
    conformance::secrets::suite(&*platform.secrets, &store);
}

#[test]
fn the_environment_comes_first() {
    assert_eq!(
        read("PATH=other", "PATH").unwrap(),
        env::var("PATH").unwrap()
    );
}

#[test]
fn values_are_taken_as_written() {
    for (file, value) in [
        (r#"DB_PW=p$HOME#a'b"c\n="#, r#"p$HOME#a'b"c\n="#),
        ("DB_PW=#a", "#a"),
        ("DB_PW=\"$a #b\"", "$a #b"),
        ("DB_PW=", ""),
        ("\u{feff}DB_PW=a\r\nOTHER=b\r\n", "a"),
        (
            "DB_PW=old\nOTHER='open\nstray\nexport DB_PW = new \n# DB_PW=x",
            "new",
        ),
    ] {
        assert_eq!(read(file, "DB_PW").unwrap(), value);
    }
    assert!(env::var_os("DB_PW").is_none());
}

#[test]
fn an_unclear_line_is_refused_by_number_and_not_shown() {
    for line in [
        "DB_PW=hunter2 # mine",
        "DB_PW='hunter2",
        "DB_PW='hunter2' # 'older'",
        "DB_PW=\"hunter2\"x",
        r#"DB_PW="hunter2\n""#,
        "DB_PW: hunter2",
    ] {
        let error = read(&format!("A=b\n{line}\n"), "DB_PW")
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("line 2") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
