//! What the reader role may read. Grants are made in the transaction that holds the rows, so a
//! sensitive value is never readable in between.

use sluss_lake::syntax::{identifier, joined};
use sluss_postgres::Session;
use sluss_spec::text::quoted;
use sluss_spec::{Error, Result};

use super::catalog::texts;
use super::plan::{Plan, Planned};
use super::setup::role_exists;

/// Those who may select from the relation `$1`, and whose rights the role `$2` has.
const GRANTEES_OVER_READER: &str = "
    WITH granted AS (
        SELECT (aclexplode(relacl)).* FROM pg_class WHERE oid = $1::regclass UNION ALL
        SELECT (aclexplode(attacl)).* FROM pg_attribute
        WHERE attrelid = $1::regclass AND NOT attisdropped)
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM granted
    WHERE privilege_type = 'SELECT' AND grantee <> grantor
      AND CASE grantee WHEN 0 THEN true ELSE pg_has_role($2::name, grantee, 'MEMBER') END";
const GRANTEES: &str = "
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl) WHERE oid = $1::regclass AND grantee <> relowner";
/// Also by way of a role that the reader can become.
const EXPOSED: &str = "
    SELECT name FROM json_array_elements_text($3::json) AS name, pg_roles
    WHERE pg_has_role($2::name, oid, 'MEMBER') AND has_column_privilege(oid, $1, name, 'SELECT')
    LIMIT 1";

pub fn grant(session: &mut Session, plan: &Plan, reader: Option<&str>) -> Result<()> {
    let Some(reader) = reader else {
        return Ok(());
    };
    let (table, role) = (&plan.sql_name, identifier(reader));
    if let Some(mask) = &plan.mask {
        session.execute(&format!("GRANT SELECT ON {} TO {role}", mask.sql_name))?;
    }
    let (withheld, open): (Vec<_>, Vec<_>) =
        (plan.columns.iter()).partition(|planned| planned.column.sensitive);
    if withheld.is_empty() {
        return session.execute(&format!("GRANT SELECT ON {table} TO {role}"));
    }

    // A grant to PUBLIC or to a group would reach the reader too, so those keep all but the
    // sensitive columns. Revoking on a table also revokes on each of its columns.
    let list = |columns: &[&Planned]| joined(columns.iter().map(|found| identifier(&found.name)));
    for grantee in texts(session, GRANTEES_OVER_READER, &[table, reader])? {
        let had_all = "SELECT EXISTS (
            SELECT FROM pg_class, aclexplode(relacl)
            WHERE oid = $1::regclass AND privilege_type = 'SELECT'
              AND CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END = $2)";
        let sql = match session.value(had_all, &[table, &grantee])? {
            true => format!(
                "REVOKE SELECT ON {table} FROM {grantee} CASCADE;
                 GRANT SELECT ({}) ON {table} TO {grantee}",
                list(&open)
            ),
            false => format!(
                "REVOKE SELECT ({}) ON {table} FROM {grantee} CASCADE",
                list(&withheld)
            ),
        };
        session.execute(&sql)?;
    }
    session.execute(&format!(
        "GRANT SELECT ({}) ON {table} TO {role}",
        list(&open)
    ))?;
    exposure(session, plan, table, Some(reader))?.map_or(Ok(()), Err)
}

/// For a role that is no longer the reader.
pub fn revoke(session: &mut Session, plan: &Plan, role: &str) -> Result<()> {
    if !role_exists(session, role)? {
        return Ok(());
    }
    let mask = plan.mask.iter().map(|mask| mask.sql_name.clone());
    let relations = joined(mask.chain([plan.sql_name.clone()]));
    let role = identifier(role);
    session.execute(&format!("REVOKE SELECT ON {relations} FROM {role} CASCADE"))
}

/// Takes back what default privileges have given on a new relation.
pub fn revoke_defaults(session: &mut Session, relation: &str) -> Result<()> {
    for grantee in texts(session, GRANTEES, &[relation])? {
        session.execute(&format!("REVOKE ALL ON {relation} FROM {grantee}"))?;
    }
    Ok(())
}

/// The refusal to go on, if the reader can read one of the plan's sensitive columns in `table`.
pub fn exposure(
    session: &mut Session,
    plan: &Plan,
    table: &str,
    reader: Option<&str>,
) -> Result<Option<Error>> {
    let sensitive = plan.columns.iter().filter(|found| found.column.sensitive);
    let sensitive = Vec::from_iter(sensitive.map(|planned| &planned.name));
    let Some(reader) = reader.filter(|_| !sensitive.is_empty()) else {
        return Ok(None);
    };
    let sensitive = serde_json::to_string(&sensitive)?;
    let exposed = texts(session, EXPOSED, &[table, reader, &sensitive])?;
    Ok(exposed.first().map(|column| {
        Error::refused(format!(
            "the sensitive column {} of {plan} cannot be withheld from the readerRole {}",
            quoted(column),
            quoted(reader)
        ))
        .remedy(
            "use a role that is no superuser, and no member of the url's role or pg_read_all_data",
        )
    }))
}
