//! A contract's table as an Iceberg schema.

use std::sync::Arc;

use iceberg::spec::{NestedField, PrimitiveType, Schema, Type};
use sluss_spec::contract::Table;
use sluss_spec::{DataType, Result};

use super::iceberg_error;

pub(super) fn schema_of(table: &Table) -> Result<Schema> {
    let fields = table.columns.iter().map(|column| {
        let field_type = Type::Primitive(primitive(column.data_type));
        let mut field = NestedField::optional(column.id, &column.name, field_type);
        field.doc = column.description.clone();
        Arc::new(field)
    });
    let builder = Schema::builder().with_fields(fields);
    builder.build().map_err(iceberg_error)
}

fn primitive(data_type: DataType) -> PrimitiveType {
    match data_type {
        DataType::Varchar(_) | DataType::Time | DataType::Json => PrimitiveType::String,
        DataType::Integer => PrimitiveType::Long,
        DataType::Decimal { precision, scale } => PrimitiveType::Decimal {
            precision: precision.into(),
            scale: scale.into(),
        },
        DataType::Float => PrimitiveType::Double,
        DataType::Boolean => PrimitiveType::Boolean,
        DataType::Date => PrimitiveType::Date,
        DataType::Timestamp => PrimitiveType::Timestamp,
        DataType::TimestampTz => PrimitiveType::Timestamptz,
        DataType::Binary => PrimitiveType::Binary,
    }
}

/// The first column of `next` whose type changes in a way that Iceberg cannot express.
pub(super) fn retyped_column<'a>(earlier: &Schema, next: &'a Schema) -> Option<&'a str> {
    let retyped = next.as_struct().fields().iter().find(|field| {
        earlier
            .field_by_id(field.id)
            .is_some_and(|old| !promotes(&old.field_type, &field.field_type))
    });
    retyped.map(|field| field.name.as_str())
}

fn promotes(old: &Type, new: &Type) -> bool {
    match (old.as_primitive_type(), new.as_primitive_type()) {
        (
            Some(PrimitiveType::Decimal { precision, scale }),
            Some(PrimitiveType::Decimal {
                precision: new_precision,
                scale: new_scale,
            }),
        ) => scale == new_scale && precision <= new_precision,
        _ => old == new,
    }
}
