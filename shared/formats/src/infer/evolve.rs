//! Moves a contract on by what a delivery holds, as far as `onDrift` allows.

use sluss_spec::contract::{Contract, Node, Standing, Technical, match_keys, too_large};
use sluss_spec::definitions::{DateOrder, Level, OnDrift, Sourcefile};
use sluss_spec::text::{self, quoted};
use sluss_spec::{DataType, Error, Result};

use super::{Fields, Rules, Shape};
use crate::input::Survey;
use crate::value::number::Mark;

/// More names than this are summed up in a message.
const MOST_NAMED: usize = 8;

pub struct Evolved {
    pub contract: Contract,
    pub notices: Vec<String>,
    /// What the contract has gained, in words.
    pub growth: Option<String>,
    /// Why the delivery cannot be taken under this contract.
    pub hold: Option<Error>,
    /// Whether more rows could settle something that these leave open.
    pub is_in_doubt: bool,
}

pub fn evolve(stored: &Contract, sourcefile: &Sourcefile, survey: &Survey) -> Result<Evolved> {
    let mut contract = stored.declare(sourcefile);
    // The first delivery makes an inferred contract, whatever is to happen to drift after it.
    let grows = sourcefile.drift_rule() == OnDrift::Evolve
        || contract.nodes.iter().all(|node| node.is_dormant);
    let mut walk = Walk {
        sourcefile,
        survey,
        grows,
        found: Found::default(),
    };
    let shares_no_key = !grows && !survey.fields.shapes.is_empty() && {
        let keys = survey.fields.shapes.keys().map(String::as_str);
        let keys = keys.filter(|key| !survey.name_parts.contains_key(*key));
        match_keys(&contract.nodes, keys)
            .iter()
            .all(Option::is_none)
    };
    walk.level(&mut contract.nodes, &survey.fields, "")?;
    contract.technical.extend(&survey.technical);
    if survey.technical.is_empty() {
        contract.technical.insert(Technical::File);
    }

    let Found {
        unknown,
        missing,
        doubts,
        grown,
        mixed,
    } = walk.found;
    let mut notices = mixed;
    let mut hold = None;
    let has_grown = !grown.is_empty() && !stored.nodes.is_empty();
    let growth = has_grown.then(|| format!("the contract grew: {}", summary(&grown)));
    for Doubt {
        path,
        setting,
        stays_text,
    } in &doubts
    {
        let example = if *setting == "dateFormat" {
            "DD/MM/YYYY"
        } else {
            "\",\""
        };
        let remedy = format!("set {setting} in the sourcefile, such as {setting}: {example}");
        if *stays_text {
            notices.push(format!(
                "{path} stays text, as its values can be read in two ways; {remedy}"
            ));
        } else {
            hold = Some(
                Error::data(format!("the values of {path} can be read in two ways")).remedy(remedy),
            );
        }
    }
    if !unknown.is_empty() {
        let finding = format!("the contract lacks {}", summary(&unknown));
        if sourcefile.drift_rule() == OnDrift::Hold {
            let remedy = "add them to the sourcefile's fields, or set onDrift: evolve";
            hold = Some(Error::data(finding).remedy(remedy));
        } else {
            notices.push(format!("{finding}, which only Raw keeps; add them to the sourcefile's fields to publish them"));
        }
    }
    if !missing.is_empty() {
        let message = format!(
            "it lacks {}, which the contract requires",
            summary(&missing)
        );
        hold = Some(
            Error::data(message).remedy("have the file sent with them, or mend their fieldKey"),
        );
    }
    // Its keys are not shown, because without a header they are a row's values.
    if shares_no_key {
        notices.clear();
        hold = Some(Error::data("it has none of the contract's fields").remedy(
            "see that it is the right file and has its header, or mend the sourcefile's fields",
        ));
    }
    Ok(Evolved {
        contract: contract.settle(stored, &sourcefile.source_filename)?,
        notices,
        growth,
        is_in_doubt: hold.is_some() || !doubts.is_empty(),
        hold,
    })
}

/// The rules for a value's node, given whether inferred types may widen.
pub fn rules_for(node: &Node, sourcefile: &Sourcefile, survey: &Survey) -> Rules {
    let format = node
        .field
        .date_format
        .as_ref()
        .or(sourcefile.date_format.as_ref());
    let widens = match node.standing {
        Standing::Declared => false,
        Standing::Named => true,
        Standing::Inferred => sourcefile.drift_rule() == OnDrift::Evolve,
    };
    Rules {
        data_type: node.field.data_type,
        is_fixed: !widens && node.field.data_type.is_some(),
        mark: sourcefile.decimal_separator.map(|mark| {
            if mark == ',' {
                Mark::Comma
            } else {
                Mark::Point
            }
        }),
        order: format.and_then(|format| DateOrder::of_format(format)),
        comma_is_likely: survey.comma_is_likely,
    }
}

struct Walk<'a> {
    sourcefile: &'a Sourcefile,
    survey: &'a Survey,
    grows: bool,
    found: Found,
}

#[derive(Default)]
struct Found {
    unknown: Vec<String>,
    missing: Vec<String>,
    doubts: Vec<Doubt>,
    grown: Vec<String>,
    mixed: Vec<String>,
}

struct Doubt {
    path: String,
    setting: &'static str,
    stays_text: bool,
}

impl Walk<'_> {
    fn level(&mut self, nodes: &mut Vec<Node>, fields: &Fields, parent: &str) -> Result<()> {
        if fields.is_too_large {
            let what = parent
                .strip_suffix('.')
                .map_or("a record".to_owned(), quoted);
            return Err(too_large(&what));
        }
        let matches = match_keys(nodes, fields.shapes.keys().map(String::as_str));
        // An empty list says nothing about the keys of its items.
        if !fields.shapes.is_empty() {
            let mut present = vec![false; nodes.len()];
            matches
                .iter()
                .flatten()
                .for_each(|index| present[*index] = true);
            let absent = nodes
                .iter()
                .zip(present)
                .filter(|(node, present)| !present && !node.is_dormant && node.is_required());
            self.found
                .missing
                .extend(absent.map(|(node, _)| quoted(&format!("{parent}{}", node.key()))));
        }
        for ((key, shape), found) in fields.shapes.iter().zip(matches) {
            let path = format!("{parent}{key}");
            match found {
                Some(index) => self.node(&mut nodes[index], shape, &path)?,
                None if self.grows => {
                    let mut node = Node::inferred(key);
                    let grown = self.found.grown.len();
                    self.node(&mut node, shape, &path)?;
                    self.found.grown.truncate(grown);
                    self.found.grown.push(format!("{} is new", quoted(&path)));
                    nodes.push(node);
                }
                None => self.found.unknown.push(quoted(&path)),
            }
        }
        Ok(())
    }

    fn node(&mut self, node: &mut Node, shape: &Shape, path: &str) -> Result<()> {
        node.wake();
        if node.field.exclude_field {
            return Ok(());
        }
        if let Some(column) = &shape.described {
            if node.standing == Standing::Inferred {
                node.field.key_order = column.key_order;
                node.field.description = None;
            }
            node.field.description = node.field.description.take().or(column.description.clone());
        }
        let before = (node.field.level, node.field.data_type);
        let is_undecided = before == (None, None);
        if is_undecided
            || node.standing == Standing::Named
            || (self.grows && node.standing == Standing::Inferred)
        {
            settle_level(node, shape);
        }

        let below = match node.field.level {
            Some(Level::Object) => &shape.object,
            Some(Level::List) => &shape.list,
            None => {
                self.value(node, shape, path);
                &None
            }
        };
        if let Some(fields) = below {
            // An object or list that is declared without fields has them inferred.
            let outer = self.grows;
            self.grows |= node
                .children
                .iter()
                .all(|child| child.standing == Standing::Inferred)
                && (node.standing != Standing::Inferred || is_undecided);
            self.level(&mut node.children, fields, &format!("{path}."))?;
            self.grows = outer;
        }
        if let Some(widened) = node
            .field
            .data_type
            .filter(|now| !is_undecided && before.1 != Some(*now))
        {
            self.found.grown.push(format!(
                "{} is now {}",
                quoted(path),
                widened.with_article()
            ));
        }
        Ok(())
    }

    fn value(&mut self, node: &mut Node, shape: &Shape, path: &str) {
        let rules = rules_for(node, self.sourcefile, self.survey);
        let reading = shape.value.decide(&rules);
        node.field.data_type = reading.data_type;
        let turns_to_text =
            reading.data_type == Some(DataType::TEXT) && rules.data_type != reading.data_type;
        if let Some(most) = shape.value.nearly().filter(|_| turns_to_text) {
            let notice = format!(
                "{} is text, as not all of its values are {most}; declare its dataType to reject the others",
                quoted(path)
            );
            self.found.mixed.push(notice);
        }
        if let Some(setting) = reading.doubt {
            self.found.doubts.push(Doubt {
                path: quoted(path),
                setting,
                stays_text: rules.data_type.is_none(),
            });
        }
    }
}

/// A key that has been more than one of a value, an object and a list becomes text.
fn settle_level(node: &mut Node, shape: &Shape) {
    let field = &mut node.field;
    let is_value = field.data_type.is_some() || !shape.value.is_empty();
    let is_object = field.level == Some(Level::Object) || shape.object.is_some();
    let is_list = field.level == Some(Level::List) || shape.list.is_some();
    match (is_value, is_object, is_list) {
        (_, false, false) => {}
        (false, true, false) => field.level = Some(Level::Object),
        (false, false, true) => field.level = Some(Level::List),
        _ => {
            field.level = None;
            field.data_type = Some(DataType::TEXT);
            node.children.clear();
        }
    }
}

fn summary(names: &[String]) -> String {
    let named = names[..names.len().min(MOST_NAMED)].join(", ");
    match names.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {} more", text::thousands(more as u64)),
    }
}
