//! The tables that a contract makes: objects flatten into their parent, and each list is a table.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::names::path_to;
use super::{Contract, Node};
use crate::definitions::Level;
use crate::{DataType, Name};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// Without the system: `orders`, `orders__lines`.
    pub name: String,
    pub columns: Vec<Column>,
}

/// A column of a Trusted file or a Published table. Every column may hold NULL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Column {
    /// The Iceberg field id. It outlives renames, and no other field ever gets it.
    pub id: i32,
    pub name: String,
    pub data_type: DataType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// The columns that Sluss adds, in their order. Each one's number is its field id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Technical {
    ScheduledAt = 1,
    ExportedAt = 2,
    Service = 3,
    Checksum = 4,
    ParentRow = 20,
    Index = 21,
    Delivery = 22,
    Row = 23,
    File = 24,
}

impl Technical {
    /// Those that an export writes.
    pub const EXPORTED: [Self; 4] = [
        Self::ScheduledAt,
        Self::ExportedAt,
        Self::Service,
        Self::Checksum,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ScheduledAt => "__scheduledAt",
            Self::ExportedAt => "__exportedAt",
            Self::Service => "__service",
            Self::Checksum => "__checksum",
            Self::ParentRow => "__parent_row",
            Self::Index => "__index",
            Self::Delivery => "__delivery",
            Self::Row => "__row",
            Self::File => "__file",
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::ScheduledAt | Self::ExportedAt => DataType::TimestampTz,
            Self::Service | Self::File => DataType::TEXT,
            _ => DataType::Integer,
        }
    }

    fn column(self) -> Column {
        Column {
            id: self as i32,
            name: self.name().to_owned(),
            data_type: self.data_type(),
            description: None,
        }
    }
}

/// A table, and where each of its columns gets its values.
#[derive(Clone, Debug)]
pub struct Layout {
    pub table: Table,
    /// The parent's index among the contract's layouts, where it comes before its children.
    pub parent: Option<usize>,
    /// One for each column.
    pub fills: Vec<Fill>,
    /// The indexes of the columns in this level's own key.
    pub key: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// From the node with the column's id.
    Field,
    /// An ancestor's key, from the parent's column of the same id.
    Inherited,
    Technical(Technical),
}

impl Layout {
    fn push(&mut self, column: Column, fill: Fill) {
        self.table.columns.push(column);
        self.fills.push(fill);
    }

    pub fn position(&self, id: i32) -> Option<usize> {
        self.table.columns.iter().position(|column| column.id == id)
    }

    pub(super) fn inherited_ids(&self) -> BTreeSet<i32> {
        let columns = self.table.columns.iter().zip(&self.fills);
        columns
            .filter(|(_, fill)| **fill == Fill::Inherited)
            .map(|(column, _)| column.id)
            .collect()
    }
}

impl Node {
    /// The id of a value's column.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// A value's column, or a list's table.
    pub fn name(&self) -> &str {
        self.name.as_ref().map_or("", |assigned| &assigned.name)
    }

    fn column(&self) -> Column {
        Column {
            id: self.id,
            name: self.name().to_owned(),
            data_type: self.column_type(),
            description: self.field.description.clone(),
        }
    }
}

impl Contract {
    /// The main table first, and each child table after its parent.
    pub fn layouts(&self, source: &Name) -> Vec<Layout> {
        let mut builder = Builder {
            technical: &self.technical,
            layouts: Vec::new(),
            keys: HashMap::new(),
        };
        builder.add_table(source.as_str(), &self.nodes, "", None);
        builder.layouts
    }
}

struct Builder<'a> {
    technical: &'a BTreeSet<Technical>,
    layouts: Vec<Layout>,
    /// The key columns met so far, by their paths.
    keys: HashMap<String, Column>,
}

impl Builder<'_> {
    fn add_table(&mut self, name: &str, nodes: &[Node], path: &str, list: Option<(usize, &Node)>) {
        let mut layout = Layout {
            table: Table {
                name: name.to_owned(),
                columns: Vec::new(),
            },
            parent: list.map(|(parent, _)| parent),
            fills: Vec::new(),
            key: Vec::new(),
        };
        for (path, assigned) in list.iter().flat_map(|(_, list)| &list.inherited) {
            if let Some(column) = self.keys.get(path) {
                let name = assigned.name.clone();
                layout.push(
                    Column {
                        name,
                        ..column.clone()
                    },
                    Fill::Inherited,
                );
            }
        }

        let mut members = Vec::new();
        flatten(nodes, path, &mut members);
        let (lists, values): (Vec<_>, Vec<_>) = members
            .into_iter()
            .partition(|(node, _)| node.field.level == Some(Level::List));
        for (node, path) in values {
            if node.field.key_order > 0 {
                layout.key.push(layout.fills.len());
                self.keys.insert(path, node.column());
            }
            layout.push(node.column(), Fill::Field);
        }

        let mut technical = self.technical.clone();
        technical.extend([Technical::Delivery, Technical::Row]);
        if list.is_some() {
            technical.retain(|column| !Technical::EXPORTED.contains(column));
            technical.extend([Technical::ParentRow, Technical::Index]);
        }
        for column in technical {
            layout.push(column.column(), Fill::Technical(column));
        }

        let index = self.layouts.len();
        self.layouts.push(layout);
        for (list, path) in lists {
            self.add_table(list.name(), &list.children, &path, Some((index, list)));
        }
    }
}

/// The values and lists of one table, with their paths.
fn flatten<'a>(nodes: &'a [Node], path: &str, members: &mut Vec<(&'a Node, String)>) {
    for node in nodes
        .iter()
        .filter(|node| !node.field.exclude_field && !node.is_dormant)
    {
        let path = path_to(path, node);
        match node.field.level {
            Some(Level::Object) => flatten(&node.children, &path, members),
            _ => members.push((node, path)),
        }
    }
}

pub fn rejects_table_name(source: &Name) -> String {
    format!("{source}__rejects")
}

/// One row for each rejected record.
pub fn rejects_table(source: &Name) -> Table {
    let own = [
        (50, "field", "The first field that breaks the contract"),
        (
            51,
            "reason",
            "What is wrong with it, and with any other field",
        ),
        (52, "value", "That field's original text"),
        (53, "record", "The record's original text"),
    ];
    let own = own.map(|(id, name, description)| Column {
        id,
        name: name.to_owned(),
        data_type: DataType::TEXT,
        description: Some(description.to_owned()),
    });
    let technical = [Technical::Delivery, Technical::Row, Technical::File].map(Technical::column);
    Table {
        name: rejects_table_name(source),
        columns: own.into_iter().chain(technical).collect(),
    }
}
