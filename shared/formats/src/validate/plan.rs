//! Where each key of one delivery goes, and how its values are read.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use sluss_spec::DataType;
use sluss_spec::contract::{Contract, Layout, Node, match_keys};
use sluss_spec::definitions::{Level, Sourcefile};

use crate::infer::{Fields, Reading, Rules, Seen, Shape, rules_for};
use crate::input::Survey;

pub struct Plan {
    pub root: Routes,
    /// The main table first, and each child table after its parent.
    pub tables: Vec<TablePlan>,
    /// Whether it rests on every row. Until then a value that would change it ends the pass.
    pub is_settled: bool,
    pub excludes_fields: bool,
    /// The main table's columns that the file's name gives a value.
    pub name_parts: Vec<(usize, String)>,
}

pub struct TablePlan {
    pub layout: Layout,
    /// For each column, its field if it has one.
    pub fields: Vec<Option<FieldPlan>>,
}

pub struct FieldPlan {
    pub label: Label,
    /// What the survey saw, and what followed from it.
    pub seen: Seen,
    pub rules: Rules,
    pub reading: Reading,
    /// Why NULL is not allowed, if it is not.
    pub null_reason: Option<&'static str>,
    pub empty_as_null: bool,
    pub is_profiled: bool,
}

/// How a field is spoken of.
#[derive(Clone, Debug, Default)]
pub struct Label {
    /// `lines.price`
    pub path: String,
    pub is_sensitive: bool,
}

/// By the file's own keys, in the order in which they are likely to come.
#[derive(Default)]
pub struct Routes(IndexMap<String, Route, RandomState>);

pub enum Route {
    /// To the column with this index.
    Value(usize),
    Object {
        label: Label,
        routes: Routes,
    },
    List {
        label: Label,
        table: usize,
        items: Routes,
    },
    Ignored,
}

impl Routes {
    /// Looks first where the previous key left `expected`.
    #[inline(always)]
    pub fn find(&self, key: &str, expected: &mut usize) -> Option<&Route> {
        let (index, route) = match self.0.get_index(*expected) {
            Some((known, route)) if known == key => (*expected, route),
            _ => self
                .0
                .get_full(key)
                .map(|(index, _, route)| (index, route))?,
        };
        *expected = index + 1;
        Some(route)
    }
}

impl Plan {
    pub fn new(
        contract: &Contract,
        sourcefile: &Sourcefile,
        survey: &Survey,
        is_settled: bool,
    ) -> Self {
        let table = |layout: Layout| TablePlan {
            fields: layout.fills.iter().map(|_| None).collect(),
            layout,
        };
        let mut builder = Builder {
            sourcefile,
            survey,
            tables: contract
                .layouts(&sourcefile.source_filename)
                .into_iter()
                .map(table)
                .collect(),
            excludes_fields: false,
        };
        let top = Inherited {
            label: Label::default(),
            is_profiled: sourcefile.enable_profiler,
        };
        let root = builder.routes(&contract.nodes, Some(&survey.fields), 0, &top);
        let name_part = |(key, value): (&String, &String)| match root.find(key, &mut 0)? {
            Route::Value(column) => Some((*column, value.clone())),
            _ => None,
        };
        Self {
            name_parts: survey.name_parts.iter().filter_map(name_part).collect(),
            root,
            tables: builder.tables,
            is_settled,
            excludes_fields: builder.excludes_fields,
        }
    }
}

impl FieldPlan {
    pub fn data_type(&self) -> DataType {
        self.reading.data_type.unwrap_or(DataType::TEXT)
    }
}

struct Builder<'a> {
    sourcefile: &'a Sourcefile,
    survey: &'a Survey,
    tables: Vec<TablePlan>,
    excludes_fields: bool,
}

/// What an object or list passes on to its fields.
struct Inherited {
    label: Label,
    is_profiled: bool,
}

impl Builder<'_> {
    fn routes(
        &mut self,
        nodes: &[Node],
        fields: Option<&Fields>,
        table: usize,
        parent: &Inherited,
    ) -> Routes {
        let shapes: Vec<(&String, &Shape)> =
            fields.iter().flat_map(|fields| &fields.shapes).collect();
        let matches = match_keys(nodes, shapes.iter().map(|(key, _)| key.as_str()));
        let mut is_matched = vec![false; nodes.len()];
        let mut routes = Routes::default();
        for ((key, shape), found) in shapes.into_iter().zip(matches) {
            let route = found.map_or(Route::Ignored, |index| {
                is_matched[index] = true;
                self.route(&nodes[index], Some(shape), table, parent)
            });
            routes.0.insert(key.clone(), route);
        }
        // The contract's other keys may come after the sample.
        for (node, _) in nodes
            .iter()
            .zip(is_matched)
            .filter(|(node, is_matched)| !is_matched && !node.is_dormant)
        {
            let route = self.route(node, None, table, parent);
            routes.0.insert(node.key().to_owned(), route);
        }
        routes
    }

    fn route(
        &mut self,
        node: &Node,
        shape: Option<&Shape>,
        table: usize,
        parent: &Inherited,
    ) -> Route {
        let field = &node.field;
        let joint = if parent.label.path.is_empty() {
            ""
        } else {
            "."
        };
        let own = Inherited {
            label: Label {
                path: format!("{}{joint}{}", parent.label.path, node.key()),
                is_sensitive: parent.label.is_sensitive || field.sensitive,
            },
            is_profiled: parent.is_profiled && !field.exclude_from_profiling,
        };
        self.excludes_fields |= field.exclude_field;
        let route = match field.level {
            _ if field.exclude_field => None,
            Some(Level::Object) => Some(Route::Object {
                routes: self.routes(
                    &node.children,
                    shape.and_then(|shape| shape.object.as_ref()),
                    table,
                    &own,
                ),
                label: own.label,
            }),
            Some(Level::List) => {
                let is_its = |plan: &TablePlan| plan.layout.table.name == node.name();
                self.tables
                    .iter()
                    .position(is_its)
                    .map(|table| Route::List {
                        items: self.routes(
                            &node.children,
                            shape.and_then(|shape| shape.list.as_ref()),
                            table,
                            &own,
                        ),
                        label: own.label,
                        table,
                    })
            }
            None => self.tables[table].layout.position(node.id()).map(|column| {
                self.tables[table].fields[column] = Some(self.field(node, shape, own));
                Route::Value(column)
            }),
        };
        route.unwrap_or(Route::Ignored)
    }

    fn field(&self, node: &Node, shape: Option<&Shape>, own: Inherited) -> FieldPlan {
        let seen = shape.map(|shape| shape.value.clone()).unwrap_or_default();
        let rules = rules_for(node, self.sourcefile, self.survey);
        let null_reason = match (node.field.key_order, node.field.required) {
            (1.., _) => Some("is not allowed in a key"),
            (_, true) => Some("is not allowed in a required field"),
            _ => None,
        };
        FieldPlan {
            label: own.label,
            reading: seen.decide(&rules),
            seen,
            rules,
            null_reason,
            empty_as_null: node.field.empty_as_null,
            is_profiled: own.is_profiled,
        }
    }
}
