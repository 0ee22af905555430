//! The server's errors, with the remedies that suit a warehouse.

use sluss_spec::Error;

/// An error's detail is left out wherever it may quote a row.
pub fn explain(error: tokio_postgres::Error) -> Error {
    let Some(cause) = error.as_db_error() else {
        return sluss_postgres::explain(error);
    };
    let (message, code) = (cause.message(), cause.code().code());
    match (code, code.get(..2).unwrap_or_default()) {
        ("42501", _) => Error::refused(message).remedy(
            "grant the url's role CREATE on the database, or let it own the schema _sluss and \
             one for each system",
        ),
        ("25006" | "0A000", _) => Error::refused(message)
            .remedy("check that the url leads to a primary, and that only views use the table"),
        ("2BP01", _) => (cause.detail().into_iter().flat_map(str::lines))
            .fold(Error::refused(message), Error::detail)
            .remedy("drop what depends on it, and make that again afterwards"),
        ("23502" | "23505", _) => Error::data(message)
            .remedy("sluss replay checks earlier deliveries against today's key"),
        (_, "22") => Error::data(message).remedy(
            "check that the database's encoding is UTF8, or else declare the field a Varchar",
        ),
        (_, "54") => Error::data(message).remedy(super::names::TOO_WIDE),
        (_, "23" | "42") => Error::refused(message),
        _ => sluss_postgres::explain(error),
    }
}
