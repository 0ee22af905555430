//! The folder of each zone. Names are remembered, so that a changed setting cannot hide data.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use sluss_spec::definitions::Settings;
use sluss_spec::records::Zone;
use sluss_spec::text::quoted;
use sluss_spec::{Error, Result};

use super::database::Database;
use super::{DATABASE_FILE, SCRATCH_FOLDER, folders};

/// Folder names by the zones' labels.
type Names = BTreeMap<String, String>;

pub struct Zones {
    root: PathBuf,
    settings: Settings,
}

impl Zones {
    pub fn open(root: &Path, settings: &Settings, database: &Database) -> Result<Self> {
        let names = names_in(settings)?;
        let remembered = recall(database)?;
        check_renames(root, &remembered, &names)?;

        let mut missing: Vec<_> = names.values().map(|name| root.join(name)).collect();
        missing.retain(|folder| !folder.is_dir());
        if !missing.is_empty() {
            missing.iter().try_for_each(fs::create_dir)?;
            folders::sync(root)?;
        }
        if names != remembered {
            remember(database, &names)?;
        }
        Ok(Self {
            root: root.to_owned(),
            settings: settings.clone(),
        })
    }

    pub fn folder(&self, zone: Zone) -> PathBuf {
        self.root.join(self.settings.zone_name(zone))
    }
}

fn label(zone: Zone) -> &'static str {
    match zone {
        Zone::Landing => "landing",
        Zone::Raw => "raw",
        Zone::Trusted => "trusted",
        Zone::Profile => "profile",
        Zone::Published => "published",
        Zone::State => "state",
    }
}

fn names_in(settings: &Settings) -> Result<Names> {
    let mut names = Names::new();
    let mut taken = HashSet::from([SCRATCH_FOLDER.to_owned()]);
    // State comes first, because its name is no setting that could be blamed.
    for zone in Zone::ALL.into_iter().rev() {
        let name = settings.zone_name(zone);
        // Some file systems do not tell Raw from raw.
        let folded = name.to_lowercase();
        let problem = if name.is_empty() || name.starts_with('.') || name.contains(['/', '\0']) {
            "is not the name of a plain folder"
        } else if folded.starts_with(DATABASE_FILE) || !taken.insert(folded) {
            "is already in use"
        } else {
            names.insert(label(zone).to_owned(), name.to_owned());
            continue;
        };
        let message = format!("{}ZoneName {} {problem}", label(zone), quoted(name));
        return Err(Error::invalid(message).remedy("choose another name in sluss.yaml"));
    }
    Ok(names)
}

fn check_renames(root: &Path, remembered: &Names, names: &Names) -> Result<()> {
    let has_data = |name: &str| -> Result<bool> {
        Ok(folders::files(&root.join(name))
            .next()
            .transpose()?
            .is_some())
    };
    for (zone, new) in names {
        let Some(old) = remembered.get(zone).filter(|old| *old != new) else {
            continue;
        };
        let was_another_zones = remembered.values().any(|name| name == new);
        if has_data(old)? && (was_another_zones || !has_data(new)?) {
            let (old, new) = (quoted(old), quoted(new));
            let message = format!("{zone}ZoneName is {new}, but the zone's data is in {old}");
            return Err(Error::invalid(message).remedy(format!(
                "set {zone}ZoneName back to {old} in sluss.yaml, or rename that folder to {new}"
            )));
        }
    }
    Ok(())
}

fn recall(database: &Database) -> Result<Names> {
    database.read(|db| {
        db.prepare("SELECT zone, name FROM zones")?
            .query_map([], |row| row.try_into())?
            .collect()
    })
}

fn remember(database: &Database, names: &Names) -> Result<()> {
    database.write(|db| {
        let mut insert = db.prepare("INSERT OR REPLACE INTO zones VALUES (?1, ?2)")?;
        names
            .iter()
            .try_for_each(|row| insert.execute(row).map(drop))
    })
}
