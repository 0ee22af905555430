//! Users' views. PostgreSQL changes no column that a view uses, so those views are dropped and
//! made again, within the transaction.

use sluss_postgres::Session;
use sluss_spec::{Context, Error, ErrorKind, Result};

use super::access;
use super::catalog::{select, texts};
use super::plan::Plan;

/// Each view, with each relation and column that it uses.
const USES: &str = "
    SELECT ev_class AS view, refobjid AS relation, refobjsubid AS number
    FROM pg_depend JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
    WHERE refclassid = 'pg_class'::regclass AND ev_type = '1' AND ev_class <> refobjid";

const VIEW: &str = "
    SELECT kind, pg_has_role(relowner, 'USAGE'), relowner::regrole::text,
           format('CREATE %s %s %s AS %s %s', kind, $1,
                  'WITH (' || array_to_string(reloptions, ', ') || ')',
                  rtrim(pg_get_viewdef(oid), ';'),
                  CASE relkind WHEN 'm' THEN 'WITH NO DATA' END),
           relkind = 'm' AND relispopulated
    FROM pg_class, format('%sVIEW', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END) AS kind
    WHERE oid = $1::regclass";

/// Statements for all else that goes with the view `$1` of the kind `$2`, each with its column.
const TRIMMINGS: &str = "
    WITH part AS (
        SELECT NULL AS name, relacl AS acl, obj_description(oid, 'pg_class') AS comment
        FROM pg_class WHERE oid = $1::regclass UNION ALL
        SELECT attname::text, attacl, col_description(attrelid, attnum)
        FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0)
    SELECT name, false, format('GRANT %s %s ON %s TO %s %s', privilege_type,
                               '(' || quote_ident(name) || ')', $1,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                               CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM part, aclexplode(acl)
    UNION ALL
    SELECT name, true, format('COMMENT ON %s IS %L',
                              coalesce('COLUMN ' || $1 || '.' || quote_ident(name), $2 || ' ' || $1),
                              comment)
    FROM part WHERE comment IS NOT NULL
    UNION ALL SELECT NULL, false, pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = $1::regclass
    UNION ALL SELECT NULL, false, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = $1::regclass
    UNION ALL SELECT NULL, false, pg_get_ruledef(oid) FROM pg_rewrite
              WHERE ev_class = $1::regclass AND ev_type <> '1'";

/// The views that have been dropped, each behind those that it uses.
pub struct SetAside(Vec<View>);

struct View {
    name: String,
    kind: String,
    owner: String,
    /// `None` for a masked view, which is made with its table.
    create: Option<String>,
    trimmings: Vec<String>,
}

/// The names of the views that use a relation, or one column of it.
pub fn views_on(
    session: &mut Session,
    relation: &str,
    column: Option<&str>,
) -> Result<Vec<String>> {
    let sql = format!(
        "SELECT DISTINCT view::regclass::text FROM ({USES}) AS uses
         LEFT JOIN pg_attribute ON attrelid = relation AND attnum = number
         WHERE relation = $1::regclass AND $2 IN ('', attname::text)"
    );
    texts(session, &sql, &[relation, column.unwrap_or_default()])
}

/// The retired columns that no view of a user's needs, be it through the masked view.
pub fn unused_columns<'a>(session: &mut Session, plan: &Plan<'a>) -> Result<Vec<&'a str>> {
    let mut unused = Vec::new();
    if plan.retired.is_empty() {
        return Ok(unused);
    }
    let mut mask = None;
    if let Some(view) = plan.masked_view() {
        if !views_on(session, &view.sql_name, None)?.is_empty() {
            return Ok(unused);
        }
        mask = Some(as_shown(session, &view.sql_name)?);
    }
    for column in &plan.retired {
        let views = views_on(session, &plan.sql_name, Some(&column.name))?;
        if views.iter().all(|view| Some(view) == mask.as_ref()) {
            unused.push(column.name.as_str());
        }
    }
    Ok(unused)
}

/// Drops the views that stand in the way of the plans. `unused` are each plan's columns to drop.
pub fn set_aside(session: &mut Session, plans: &[Plan], unused: &[Vec<&str>]) -> Result<SetAside> {
    let (mut in_the_way, mut masks) = (Vec::new(), Vec::new());
    for (plan, unused) in plans.iter().zip(unused) {
        let retyped = Vec::from_iter(plan.columns.iter().filter(|found| found.is_retyped()));
        for planned in &retyped {
            in_the_way.extend(views_on(session, &plan.sql_name, Some(&planned.name))?);
        }
        let only_grows = plan.existing.is_some() && retyped.is_empty() && unused.is_empty();
        if let Some(view) = plan.masked_view().filter(|_| !only_grows) {
            masks.push(as_shown(session, &view.sql_name)?);
        }
    }
    in_the_way.extend(masks.iter().cloned());
    if in_the_way.is_empty() {
        return Ok(SetAside(Vec::new()));
    }

    // Views can be made to use each other in a circle, hence the limit.
    let with_their_own = format!(
        "WITH RECURSIVE found (view, depth) AS (
             SELECT name::regclass::oid, 0 FROM json_array_elements_text($1::json) AS name UNION
             SELECT uses.view, depth + 1 FROM found JOIN ({USES}) AS uses ON relation = found.view
             WHERE depth < 100)
         SELECT view::regclass::text FROM found GROUP BY view ORDER BY max(depth), view"
    );
    let mut views = Vec::new();
    for name in texts(
        session,
        &with_their_own,
        &[&serde_json::to_string(&in_the_way)?],
    )? {
        let is_mask = masks.contains(&name);
        views.push(View::read(session, name, is_mask)?);
    }
    for View { name, kind, .. } in views.iter().rev() {
        session.execute(&format!("DROP {kind} {name}"))?;
    }
    Ok(SetAside(views))
}

impl SetAside {
    pub fn restore(&self, session: &mut Session) -> Result<()> {
        self.0.iter().try_for_each(|view| {
            let restored = view.restore(session).map_err(|error| match error.kind {
                ErrorKind::Transient => error,
                _ => Error::refused(error.message).remedy("change or drop the view"),
            });
            restored
                .within(|| format!("the view {} cannot follow its table's new types", view.name))
        })
    }
}

impl View {
    fn read(session: &mut Session, name: String, is_mask: bool) -> Result<Self> {
        let found: Vec<(String, bool, String, String, bool)> =
            select(session, VIEW, &[&name], |row| {
                let (kind, is_ours, owner) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
                Ok((kind, is_ours, owner, row.try_get(3)?, row.try_get(4)?))
            })?;
        let Some((kind, may_act_as_owner, owner, create, is_filled)) = found.into_iter().next()
        else {
            return Err(Error::transient(format!("the view {name} has just gone")));
        };
        if !may_act_as_owner {
            return Err(Error::refused(format!(
                "a column's type changes, and the url's role may not make the view {name} again"
            ))
            .remedy(format!("GRANT {owner} to the url's role, or drop the view")));
        }
        let parts: Vec<(Option<String>, bool, String)> =
            select(session, TRIMMINGS, &[&name, &kind], |row| {
                Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?))
            })?;
        // A masked view's columns and comments are Sluss's own.
        let is_kept = |(column, is_comment, _): &(Option<_>, bool, _)| {
            !is_mask || (column.is_none() && !is_comment)
        };
        let mut trimmings = Vec::from_iter(parts.into_iter().filter(is_kept).map(|part| part.2));
        trimmings.extend(is_filled.then(|| format!("REFRESH {kind} {name}")));
        Ok(Self {
            create: (!is_mask).then_some(create),
            name,
            kind,
            owner,
            trimmings,
        })
    }

    fn restore(&self, session: &mut Session) -> Result<()> {
        let Self {
            name, kind, owner, ..
        } = self;
        (self.create.iter()).try_for_each(|create| session.execute(create))?;
        access::revoke_defaults(session, name)?;
        session.execute(&format!("ALTER {kind} {name} OWNER TO {owner}"))?;
        (self.trimmings.iter()).try_for_each(|statement| session.execute(statement))
    }
}

/// A relation's name as the server spells it.
fn as_shown(session: &mut Session, relation: &str) -> Result<String> {
    session.value("SELECT $1::regclass::text", &[relation])
}
