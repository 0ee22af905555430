//! Notes the shape of JSON records.

use jiter::Peek;
use sluss_spec::contract::ITEM_KEY;

use super::Parser;
use crate::cells::Texts;
use crate::infer::{Fields, Shape};
use crate::validate::Stop;

/// A key takes far more memory than text, so keys past the limits are forgotten this often.
const PRUNE_BYTES: usize = 64 << 10;

pub fn record(parser: &mut Parser, texts: &mut Texts, fields: &mut Fields) -> Result<(), Stop> {
    let peek = parser.jiter.peek()?;
    item(parser, peek, texts, fields)
}

/// A record, or an item of a list.
fn item(
    parser: &mut Parser,
    peek: Peek,
    texts: &mut Texts,
    fields: &mut Fields,
) -> Result<(), Stop> {
    match peek {
        Peek::Object => object(parser, texts, fields),
        Peek::Null => value(parser, peek, texts, None),
        _ => value(parser, peek, texts, fields.entry(ITEM_KEY)),
    }
}

fn object(parser: &mut Parser, texts: &mut Texts, fields: &mut Fields) -> Result<(), Stop> {
    parser.descend()?;
    let mut stretch = stretch_of(parser);
    let mut next_key = parser.jiter.known_object()?;
    while let Some(key) = next_key {
        let shape = fields.entry(key);
        let peek = parser.jiter.peek()?;
        value(parser, peek, texts, shape)?;
        prune_at_intervals(parser, &mut stretch, fields);
        next_key = parser.jiter.next_key()?;
    }
    parser.depth -= 1;
    Ok(())
}

fn value(
    parser: &mut Parser,
    peek: Peek,
    texts: &mut Texts,
    shape: Option<&mut Shape>,
) -> Result<(), Stop> {
    match (peek, shape) {
        (_, None) => parser.jiter.known_skip(peek)?,
        (Peek::Object, Some(shape)) => object(parser, texts, shape.object.get_or_insert_default())?,
        (Peek::Array, Some(shape)) => {
            let fields = shape.list.get_or_insert_default();
            parser.descend()?;
            let mut stretch = stretch_of(parser);
            let mut next_item = parser.jiter.known_array()?;
            while let Some(peek) = next_item {
                item(parser, peek, texts, fields)?;
                next_item = parser.jiter.array_step()?;
                prune_at_intervals(parser, &mut stretch, fields);
            }
            parser.depth -= 1;
        }
        (_, Some(shape)) => {
            let cell = parser.cell(peek, texts)?;
            shape.value.add(cell.kind, texts.get(cell));
        }
    }
    Ok(())
}

fn stretch_of(parser: &Parser) -> usize {
    (parser.start + parser.jiter.current_index()) / PRUNE_BYTES
}

fn prune_at_intervals(parser: &Parser, stretch: &mut usize, fields: &mut Fields) {
    if std::mem::replace(stretch, stretch_of(parser)) != *stretch {
        fields.prune();
    }
}
