//! Connection URLs, as libpq reads them.
//!
//! No error here repeats any part of the URL: in one that does not parse, any part may be the
//! password.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use sluss_spec::{Error, Result};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslNegotiation};

use crate::tls::{TlsMode, TlsSettings};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_CONNECT_SECONDS: u32 = 15;
const SHAPE: &str = "write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and in a user or \
                     password write @ as %40, / as %2F, ? as %3F and % as %25";
const PARAMETERS: &str = "sslmode, sslrootcert, sslnegotiation, channel_binding, connect_timeout, \
                          application_name, options, target_session_attrs, host, hostaddr, port, \
                          dbname, user and password";
/// Accepted, so that a URL made for libpq works, but Sluss has its own settings for these.
const OVERRULED: [&str; 7] = [
    "client_encoding",
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "tcp_user_timeout",
];

pub(crate) struct Url {
    /// To be tried in order.
    pub hosts: Vec<Host>,
    /// Who logs in, and to which database.
    pub login: Config,
    pub tls: TlsSettings,
    pub connect_timeout: Duration,
    /// Whether the server must be, or must not be, read-only.
    pub read_only: Option<bool>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Host {
    /// A name, an address, or the folder of a Unix socket.
    pub name: String,
    /// Connected to in place of what the name stands for.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self> {
        let mut parameters = Parameters::split(text.trim())?;
        let connect_seconds = parameters.parsed("connect_timeout")?.filter(|&s| s > 0);
        let url = Self {
            hosts: parameters.hosts()?,
            login: parameters.login()?,
            tls: parameters.tls()?,
            connect_timeout: Duration::from_secs(
                connect_seconds.unwrap_or(DEFAULT_CONNECT_SECONDS).into(),
            ),
            read_only: parameters.choice(
                "target_session_attrs",
                &[
                    ("any", None),
                    ("read-only", Some(true)),
                    ("read-write", Some(false)),
                ],
            )?,
        };
        if parameters.0.keys().any(|key| !OVERRULED.contains(&&**key)) {
            return Err(
                Error::invalid("the url has a parameter that Sluss does not take")
                    .remedy(format!("use only {PARAMETERS}")),
            );
        }
        Ok(url)
    }
}

/// Every part of a URL under libpq's name for it. Reading one removes it.
struct Parameters(HashMap<String, String>);

impl Parameters {
    fn split(text: &str) -> Result<Self> {
        let rest = (text.strip_prefix("postgresql://"))
            .or_else(|| text.strip_prefix("postgres://"))
            .ok_or_else(malformed)?;
        let (login, rest) = (rest.split_once('@'))
            .filter(|(login, _)| !login.contains('/'))
            .unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        // Such a URL was cut in the wrong place, and a piece of the password would be taken for a
        // name and then be shown in an error.
        if rest.contains('@') || login.contains("password=") {
            return Err(malformed());
        }
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let addresses: Option<(Vec<_>, Vec<_>)> = authority.split(',').map(split_port).collect();
        let (hosts, ports) = addresses.ok_or_else(malformed)?;
        let (hosts, ports) = (hosts.join(","), ports.join(","));

        let mut pairs = vec![
            ("user", user),
            ("password", password),
            ("host", &hosts),
            ("port", &ports),
            ("dbname", database),
        ];
        for pair in query.split_terminator('&') {
            pairs.push(match pair {
                "ssl=true" => ("sslmode", "require"),
                _ => pair.split_once('=').ok_or_else(malformed)?,
            });
        }
        let decoded = pairs
            .into_iter()
            .map(|(key, value)| Ok((decode(key)?, decode(value)?)));
        decoded.collect::<Result<_>>().map(Self)
    }

    fn hosts(&mut self) -> Result<Vec<Host>> {
        let addresses: Vec<IpAddr> = self.list("hostaddr", str::parse)?;
        let ports = self.list("port", |port| match port {
            "" => Ok(DEFAULT_PORT),
            _ => port.parse(),
        })?;
        let mut names: Vec<String> = self.list("host", str::parse)?;
        if names.is_empty() {
            names = addresses.iter().map(IpAddr::to_string).collect();
        }
        if names.is_empty() || names.iter().any(String::is_empty) {
            return Err(Error::invalid("the url names no host")
                .remedy("name one, or a Unix socket's folder as in ?host=/var/run/postgresql"));
        }
        if ![0, 1, names.len()].contains(&ports.len())
            || ![0, names.len()].contains(&addresses.len())
        {
            return Err(malformed());
        }
        let host = |(index, name)| Host {
            name,
            address: addresses.get::<usize>(index).copied(),
            port: *ports.get(index).or(ports.first()).unwrap_or(&DEFAULT_PORT),
        };
        Ok(names.into_iter().enumerate().map(host).collect())
    }

    fn login(&mut self) -> Result<Config> {
        let mut login = Config::new();
        if let Some(user) = self.take("user") {
            login.user(user);
        }
        if let Some(password) = self.take("password") {
            login.password(password);
        }
        if let Some(database) = self.take("dbname") {
            login.dbname(database);
        }
        if let Some(options) = self.take("options") {
            login.options(options);
        }
        login.application_name(self.take("application_name").unwrap_or("sluss".into()));
        login.channel_binding(self.choice(
            "channel_binding",
            &[
                ("prefer", ChannelBinding::Prefer),
                ("require", ChannelBinding::Require),
                ("disable", ChannelBinding::Disable),
            ],
        )?);
        login.ssl_negotiation(self.choice(
            "sslnegotiation",
            &[
                ("postgres", SslNegotiation::Postgres),
                ("direct", SslNegotiation::Direct),
            ],
        )?);
        Ok(login)
    }

    fn tls(&mut self) -> Result<TlsSettings> {
        let mode = self.choice(
            "sslmode",
            &[
                ("prefer", TlsMode::WhenRemote),
                ("allow", TlsMode::WhenRemote),
                ("require", TlsMode::VerifyFull),
                ("verify-full", TlsMode::VerifyFull),
                ("verify-ca", TlsMode::VerifyCa),
                ("disable", TlsMode::Disable),
            ],
        )?;
        let roots = self.take("sslrootcert");
        Ok(TlsSettings {
            mode: match mode {
                // Whoever says what to trust expects it to be checked.
                TlsMode::WhenRemote if roots.is_some() => TlsMode::VerifyFull,
                _ => mode,
            },
            root_file: roots.filter(|roots| roots != "system").map(PathBuf::from),
        })
    }

    fn take(&mut self, key: &str) -> Option<String> {
        self.0.remove(key).filter(|value| !value.is_empty())
    }

    fn parsed<T: FromStr>(&mut self, key: &str) -> Result<Option<T>> {
        let value = self.take(key).map(|value| value.parse());
        value.transpose().map_err(|_| invalid(key).remedy(SHAPE))
    }

    fn list<T, E>(&mut self, key: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Vec<T>> {
        let list = self.take(key);
        let items = list.iter().flat_map(|list| list.split(','));
        items
            .map(|item| parse(item).map_err(|_| invalid(key).remedy(SHAPE)))
            .collect()
    }

    /// The first choice is the default.
    fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let written = self.take(key);
        let chosen = (choices.iter()).find(|(name, _)| written.as_ref().is_none_or(|w| w == name));
        chosen.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            invalid(key).remedy(format!("use one of {}", names.join(", ")))
        })
    }
}

fn split_port(address: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = address.strip_prefix('[') else {
        return Some(address.split_once(':').unwrap_or((address, "")));
    };
    match bracketed.split_once(']')? {
        (host, "") => Some((host, "")),
        (host, port) => Some((host, port.strip_prefix(':')?)),
    }
}

fn decode(part: &str) -> Result<String> {
    match percent_decode_str(part).decode_utf8() {
        Ok(text) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(malformed()),
    }
}

fn malformed() -> Error {
    Error::invalid("the url is not a PostgreSQL URL").remedy(SHAPE)
}

fn invalid(key: &str) -> Error {
    Error::invalid(format!("the url's {key} is not valid"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(url: &str) -> Vec<String> {
        let hosts = Url::parse(url).unwrap().hosts;
        let shown = |host: &Host| format!("{} {}", host.name, host.port);
        hosts.iter().map(shown).collect()
    }

    #[test]
    fn hosts_are_read_as_libpq_reads_them() {
        assert_eq!(hosts("postgres://db"), ["db 5432"]);
        assert_eq!(hosts("postgresql://u@[::1]:7,b/d"), ["::1 7", "b 5432"]);
        assert_eq!(hosts("postgresql://%2Frun%2Fpg/d"), ["/run/pg 5432"]);
        assert_eq!(hosts("postgresql://a:1/d?host=b,c&port=2"), ["b 2", "c 2"]);
        assert_eq!(hosts("postgresql:///d?hostaddr=::1"), ["::1 5432"]);
        assert_eq!(
            hosts("postgresql://db/d?user=a@b&keepalives=1"),
            ["db 5432"]
        );
    }

    #[test]
    fn the_login_is_percent_decoded() {
        let url = Url::parse("postgresql://%C3%A5sa:p%40:s?s+@db/my%20shop").unwrap();
        assert_eq!(url.login.get_user(), Some("åsa"));
        assert_eq!(url.login.get_password(), Some(&b"p@:s?s+"[..]));
        assert_eq!(url.login.get_dbname(), Some("my shop"));
    }

    #[test]
    fn an_error_repeats_no_part_of_the_url() {
        for url in [
            "mysql://u:hunter2@db/d",
            "host=db password=hunter2",
            "postgresql://u:a@hunter2@db/d",
            "postgresql://u:1/hunter2@db/d",
            "postgresql://u:1/a?hunter2=@db/d",
            "postgresql://u:hunter2/d",
            "postgresql://db?password=a@hunter2",
            "postgresql://u:hunter2%FF@db/d",
            "postgresql://u:hunter2@[::1/d",
            "postgresql://u:hunter2@/d",
            "postgresql://db/d?sslmode=hunter2",
            "postgresql://db/d?hunter2",
        ] {
            let error = Url::parse(url).err().expect(url);
            assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn only_disable_lets_a_remote_host_go_without_tls() {
        let remote = IpAddr::from([192, 0, 2, 1]);
        let loopback = IpAddr::from([127, 0, 0, 1]);
        for (query, on_loopback, on_remote) in [
            ("", false, true),
            ("sslmode=allow", false, true),
            ("sslmode=prefer", false, true),
            ("sslmode=disable", false, false),
            ("sslmode=require", true, true),
            ("sslmode=verify-ca", true, true),
            ("sslrootcert=system", true, true),
        ] {
            let tls = Url::parse(&format!("postgres://db?{query}")).unwrap().tls;
            assert_eq!(tls.required_for(loopback), on_loopback, "{query}");
            assert_eq!(tls.required_for(remote), on_remote, "{query}");
        }
    }
}
