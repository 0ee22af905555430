//! What becomes of objects and lists: columns of their parent, tables, or JSON.

use super::Node;
use crate::definitions::{Level, Normalization};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A value, or an object or a list as JSON.
    Column,
    /// An object whose fields are its parent's.
    Flattened,
    Table,
}

impl Normalization {
    pub fn role_of(self, node: &Node) -> Role {
        match (node.field.level, self) {
            _ if node.way.is_some() => Role::Flattened,
            (None, _) | (_, Self::None) => Role::Column,
            (Some(Level::Object), Self::Lists) => Role::Flattened,
            _ => Role::Table,
        }
    }
}

impl Node {
    /// Whether it is a column of its record's table also from inside an object, so that what tells
    /// records and their versions apart is the same under every normalisation.
    pub fn is_lifted(&self) -> bool {
        self.field.level.is_none() && (self.field.key_order > 0 || self.field.valid_from)
    }
}

/// Which nodes of a level are the columns and child tables of the table that is being looked at.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    normalization: Normalization,
    share: Share,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Share {
    All,
    /// In an object that is not flattened, seen from its record's table.
    Lifted,
    /// In an object, seen from its own table.
    Unlifted,
}

impl Reach {
    pub fn of_records(normalization: Normalization) -> Self {
        Self {
            normalization,
            share: Share::All,
        }
    }

    /// For the table that an object or a list has.
    pub fn of_table(self, node: &Node) -> Self {
        let share = match node.field.level {
            Some(Level::Object) => Share::Unlifted,
            _ => Share::All,
        };
        Self { share, ..self }
    }

    /// The role that a node has in this table, if any.
    pub fn role_of(self, node: &Node) -> Option<Role> {
        let is_here = match self.share {
            Share::All => true,
            Share::Lifted => node.is_lifted(),
            Share::Unlifted => !node.is_lifted(),
        };
        is_here.then(|| self.normalization.role_of(node))
    }

    /// For an object's fields, if any of them can be of this table.
    pub fn inside(self, node: &Node) -> Option<Self> {
        let share = match self.normalization.role_of(node) {
            _ if node.field.level != Some(Level::Object) => return None,
            Role::Flattened => self.share,
            _ if self.share == Share::Unlifted => return None,
            _ => Share::Lifted,
        };
        Some(Self { share, ..self })
    }
}
