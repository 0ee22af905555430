//! Which source a key in Landing belongs to.

use serde::{Deserialize, Serialize};

use super::{NamePattern, ZonePath};
use crate::{Result, SourceId};

/// With 32 hexadecimal digits, a folder that keeps an upload from replacing another of the same
/// name. Sluss makes it in the source's folder, and all that follows it is the file's name.
pub const UPLOAD_FOLDER: &str = "upload-";

/// What a sourcefile says about the files outside its source's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<NamePattern>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<ZonePath>,
}

/// All that the definitions say about Landing.
#[derive(Default)]
pub struct Claims {
    pub sourcefiles: Vec<(SourceId, Claim)>,
    pub exports: Vec<SourceId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    /// [`SourceId::unmatched`], if it is nobody's.
    pub source: SourceId,
    /// With the folders that its sender put it in, other than the source's and the date's.
    /// Otherwise `jan/o.csv` and `feb/o.csv` would be taken for versions of one file.
    pub name: String,
    /// The sources that match an unmatched file equally well.
    pub rivals: Vec<SourceId>,
}

struct Match<'a> {
    rank: Rank,
    source: &'a SourceId,
    name: &'a str,
    has_pattern: bool,
}

/// The first field weighs most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    folders: usize,
    pattern: (usize, usize),
    is_under_its_system: bool,
}

impl Claims {
    /// Any two folders can name a source that needs no definition. Until that has had a delivery,
    /// they give way to a `filenamePattern`.
    pub fn route(
        &self,
        key: &str,
        has_deliveries: impl FnOnce(&SourceId) -> Result<bool>,
    ) -> Result<Route> {
        let is_under =
            |(source, claim): &&(SourceId, Claim)| claim.folder_and_name(source, key).is_some();
        let hosts: Vec<_> = self.sourcefiles.iter().filter(is_under).collect();
        let mut matches: Vec<Match> = (self.sourcefiles.iter())
            .filter_map(|(source, claim)| claim.matching(source, key, &hosts))
            .collect();

        if let Some((source, name)) = in_source_folder(key) {
            if let Some(name) = uploaded(name) {
                return Ok(Route::to(source, name));
            }
            if self.defines(&source)
                || (hosts.is_empty()
                    && (!matches.iter().any(|found| found.has_pattern) || has_deliveries(&source)?))
            {
                return Ok(Route::to(source, name));
            }
        }
        let best = matches.iter().map(|found| found.rank).max();
        matches.retain(|found| Some(found.rank) == best);
        Ok(match matches.as_slice() {
            [only] => Route::to(only.source.clone(), only.name),
            tied => Route {
                rivals: tied.iter().map(|found| found.source.clone()).collect(),
                ..Route::to(SourceId::unmatched(), key)
            },
        })
    }

    /// The source that an export delivers to: its own, unless that has no sourcefile and another
    /// of its system has a `filenamePattern` for it.
    pub fn fed_by(&self, export: &SourceId) -> SourceId {
        if self.sourcefiles.iter().any(|(source, _)| source == export) {
            return export.clone();
        }
        let start = format!("{}_", export.name);
        let matching = self.sourcefiles.iter().filter_map(|(source, claim)| {
            let pattern = (claim.pattern.as_ref()).filter(|_| claim.folder.is_none())?;
            // A pattern such as `*` or `{shop}_` is meant for files, and would take every export.
            let is_match = source.system == export.system
                && pattern.length().0 > 1
                && pattern.read(&start).is_some();
            is_match.then(|| (pattern.length(), source))
        });
        matching.max().map_or(export, |(_, source)| source).clone()
    }

    fn defines(&self, source: &SourceId) -> bool {
        self.exports.contains(source) || self.sourcefiles.iter().any(|(own, _)| own == source)
    }
}

impl Claim {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// How deep its folder is, and the key's name in that.
    fn folder_and_name<'k>(&self, source: &SourceId, key: &'k str) -> Option<(usize, &'k str)> {
        let folder = self.folder.as_ref()?;
        let name = folder.strip(source, key)?;
        let depth = folder.fixed_folders(source).len();
        // A path of nothing but dates leaves all of Landing open.
        (depth > 0).then_some((depth, name))
    }

    /// `hosts` are the sourcefiles in whose folders the key is.
    fn matching<'a>(
        &self,
        source: &'a SourceId,
        key: &'a str,
        hosts: &[&(SourceId, Self)],
    ) -> Option<Match<'a>> {
        let name = (self.folder.as_ref()).map_or(Some(key), |folder| folder.strip(source, key))?;
        let folders = (self.folder_and_name(source, key)).map_or(0, |(depth, _)| depth);
        let is_as_deep = |(host, claim): &&&(SourceId, Self)| {
            (claim.folder_and_name(host, key)).is_some_and(|(depth, _)| depth == folders)
        };
        let takes_all = self.pattern.is_none() && hosts.iter().filter(is_as_deep).count() == 1;
        let pattern = (self.pattern.clone()).unwrap_or_else(|| (&source.name).into());
        let rank = Rank {
            folders,
            pattern: pattern.length(),
            is_under_its_system: (key.split('/').rev().skip(1))
                .any(|folder| folder.to_lowercase() == source.system.as_str()),
        };
        (takes_all || pattern.read(name).is_some()).then_some(Match {
            rank,
            source,
            name,
            has_pattern: self.pattern.is_some(),
        })
    }
}

impl Route {
    fn to(source: SourceId, name: &str) -> Self {
        Self {
            source,
            name: name.to_owned(),
            rivals: Vec::new(),
        }
    }
}

/// `system/source/`, unless those are the start of a date's folders.
fn in_source_folder(key: &str) -> Option<(SourceId, &str)> {
    let (system, in_system) = key.split_once('/')?;
    let (source, name) = in_system.split_once('/')?;
    if after_date(key).or(after_date(in_system)).is_some() {
        return None;
    }
    let source = format!("{system}.{source}").parse().ok()?;
    Some((source, after_date(name).unwrap_or(name)))
}

/// What follows `YYYY/MM/DD/`.
fn after_date(key: &str) -> Option<&str> {
    [4, 2, 2].into_iter().try_fold(key, |rest, digits| {
        let (folder, rest) = rest.split_once('/')?;
        (folder.len() == digits && folder.bytes().all(|byte| byte.is_ascii_digit())).then_some(rest)
    })
}

fn uploaded(name: &str) -> Option<&str> {
    let (id, name) = name.strip_prefix(UPLOAD_FOLDER)?.split_once('/')?;
    (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_by_its_source_folder_then_by_path_then_by_the_longest_pattern() {
        let claim = |(source, pattern, folder): (&str, &str, &str)| {
            let (pattern, folder) = (pattern.parse().ok(), folder.parse().ok());
            (source.parse().unwrap(), Claim { pattern, folder })
        };
        let sourcefiles = [
            ("shop.orders", "", ""),
            ("crm.orders", "", ""),
            ("shop.sales", "sales_{month}", ""),
            ("shop.eu", "sales_eu", ""),
            ("acme.all", "", "partners/acme/[YYYY]/[MM]"),
            ("bolt.stock", "", "partners/bolt"),
            ("bolt.prices", "pl_", "partners/bolt"),
        ];
        let claims = Claims {
            sourcefiles: sourcefiles.map(claim).into(),
            exports: vec!["erp.items".parse().unwrap()],
        };
        let upload = format!("partners/acme/2027/01/02/upload-{:032x}/sales_1.csv", 7);
        for (key, source, name) in [
            ("shop/orders/2027/01/02/sales_1", "shop.orders", "sales_1"),
            ("erp/items/2027/sales_1", "erp.items", "2027/sales_1"),
            (upload.as_str(), "partners.acme", "sales_1.csv"),
            ("Sales_01.csv", "shop.sales", ""),
            ("sales_eu_01.csv", "shop.eu", ""),
            ("in/today/sales_01.csv", "shop.sales", ""),
            ("old/source/sales_01.csv", "old.source", "sales_01.csv"),
            ("new/source/orders.csv", "new.source", "orders.csv"),
            ("crm/orders_1.csv", "crm.orders", ""),
            ("crm/2027/01/02/orders_1.csv", "crm.orders", ""),
            ("orders_1.csv", "sluss.unmatched", ""),
            ("partners/acme/2027/01/sales_1", "acme.all", "sales_1"),
            ("partners/acme/jan/x.csv", "acme.all", "jan/x.csv"),
            ("partners/bolt/stock.csv", "bolt.stock", "stock.csv"),
            ("partners/bolt/pl_1.csv", "bolt.prices", "pl_1.csv"),
            ("partners/bolt/other.csv", "sluss.unmatched", ""),
            ("pl_1.csv", "sluss.unmatched", ""),
        ] {
            let route = claims.route(key, |source| Ok(source.system.as_str() == "old"));
            let route = route.unwrap();
            assert_eq!(route.source.to_string(), source, "{key}");
            assert_eq!(route.name, if name.is_empty() { key } else { name });
            assert_eq!(route.rivals.len(), usize::from(key == "orders_1.csv") * 2);
        }
    }
}
