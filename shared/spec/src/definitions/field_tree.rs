//! A sourcefile's fields as one tree, whether they are nested or have dotted paths.

use indexmap::IndexMap;

use super::{Field, Level, Sourcefile};

/// A field as it stands in a sourcefile.
pub(super) trait Written: Sized {
    /// The keys that lead to it from the level where it stands.
    fn keys(&self) -> Vec<&str>;

    fn fields(&self) -> &[Self];
}

pub(super) type Branches<'a, F> = IndexMap<&'a str, Branch<'a, F>>;

pub(super) struct Branch<'a, F> {
    /// Empty for an object that paths only pass through. More than one is a mistake.
    pub written: Vec<&'a F>,
    /// The first field that ends here or passes through.
    pub origin: &'a F,
    pub branches: Branches<'a, F>,
}

pub(super) fn branches<F: Written>(fields: &[F]) -> Branches<'_, F> {
    let mut top = Branches::new();
    grow(&mut top, fields);
    top
}

fn grow<'a, F: Written>(top: &mut Branches<'a, F>, fields: &'a [F]) {
    for field in fields {
        let mut level = &mut *top;
        let mut keys = field.keys().into_iter().peekable();
        while let Some(key) = keys.next() {
            let branch = level.entry(key).or_insert_with(|| Branch {
                written: Vec::new(),
                origin: field,
                branches: Branches::new(),
            });
            if keys.peek().is_none() {
                branch.written.push(field);
            }
            level = &mut branch.branches;
        }
        grow(level, field.fields());
    }
}

impl Written for Field {
    fn keys(&self) -> Vec<&str> {
        match &self.path {
            Some(path) => path.split('.').collect(),
            None => vec![self.key()],
        }
    }

    fn fields(&self) -> &[Self] {
        &self.fields
    }
}

impl Sourcefile {
    /// The fields with no `path` left, and a `keyOrder` for every field in a key.
    pub fn field_tree(&self) -> Vec<Field> {
        let mut fields = nested(&branches(&self.fields));
        number_keys(&mut fields);
        fields
    }

    /// The fields that lead to the innermost splitting list, which is the last of them.
    pub fn splitting_path(&self) -> Vec<Field> {
        if !self.fields.iter().any(Field::leads_to_records) {
            return Vec::new();
        }
        let onward = |fields: &[Field]| fields.iter().find(|one| one.leads_to_records()).cloned();
        std::iter::successors(onward(&self.field_tree()), |field| onward(&field.fields)).collect()
    }
}

fn nested(level: &Branches<Field>) -> Vec<Field> {
    let object = Field {
        level: Some(Level::Object),
        ..Field::default()
    };
    let field = |(key, branch): (&&str, &Branch<Field>)| Field {
        field_key: Some((*key).to_owned()),
        path: None,
        fields: nested(&branch.branches),
        ..branch.written.first().copied().unwrap_or(&object).clone()
    };
    level.iter().map(field).collect()
}

/// Fields with only a `keyFieldIndicator` come last in the key of their record or list.
fn number_keys(fields: &mut [Field]) {
    let mut values = Vec::new();
    let mut pending: Vec<&mut Field> = fields.iter_mut().rev().collect();
    while let Some(field) = pending.pop() {
        match field.level {
            Some(Level::Object) => pending.extend(field.fields.iter_mut().rev()),
            Some(Level::List) => number_keys(&mut field.fields),
            None => values.push(field),
        }
    }
    let last = values.iter().map(|field| field.key_order).max();
    let unnumbered = (values.into_iter()).filter(|field| field.is_key() && field.key_order == 0);
    for (field, order) in unnumbered.zip(last.unwrap_or(0) + 1..) {
        field.key_order = order;
    }
}
