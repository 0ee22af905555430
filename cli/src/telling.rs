//! What has happened, in sentences.

use sluss_api::Outcome;
use sluss_spec::records::{Delivery, DeliveryState};
use sluss_spec::text::{count, sql_name, thousands};

use crate::output::{say, tell};

/// Problems and notices always go to stderr. What went well is the result, if `is_result`.
pub fn outcome(outcome: &Outcome, is_result: bool) {
    let went_well = if is_result {
        say::<String>
    } else {
        tell::<String>
    };
    for told in outcome
        .deliveries
        .iter()
        .filter(|told| !told.state.needs_attention())
    {
        delivery(told, went_well);
    }
    if let Some((source, Ok(rows))) = &outcome.rebuilt {
        went_well(format!(
            "{source}: built anew from Raw, with {}",
            count(*rows, "row")
        ));
    }
    // Problems come last, where they are seen.
    for told in outcome
        .deliveries
        .iter()
        .filter(|told| told.state.needs_attention())
    {
        delivery(told, went_well);
    }
    for run in &outcome.runs {
        if let Some(problem) = run.problem.clone() {
            tell(problem.within(format!("{}: run {} failed", run.export, run.id)));
        }
    }
    if let Some((source, Err(problem))) = &outcome.rebuilt {
        tell(problem.clone().within(source));
    }
}

pub fn delivery(delivery: &Delivery, went_well: fn(String)) {
    match (delivery.state, delivery.problem.clone()) {
        (DeliveryState::Held, Some(problem)) => tell(problem.within(format!("{delivery} is held"))),
        (DeliveryState::Failed, Some(problem)) => {
            tell(problem.within(format!("{delivery} has failed")))
        }
        _ => went_well(format!("{delivery}: {}", summary(delivery))),
    }
    let Delivery { source, id, .. } = delivery;
    if delivery.state == DeliveryState::Published
        && delivery
            .counts
            .as_ref()
            .is_some_and(|counts| counts.rejected > 0)
    {
        let table = format!(
            "{}.{}",
            sql_name(source.system.as_str()),
            sql_name(&format!("{}__rejects", source.name))
        );
        tell(format!(
            "  see the rejects:  sluss query 'from {table} where __delivery = {id}'"
        ));
    }
    if delivery.state != DeliveryState::Skipped {
        delivery
            .notices
            .iter()
            .for_each(|notice| tell(format!("  note: {notice}")));
    }
}

fn summary(delivery: &Delivery) -> String {
    let Some(counts) = delivery
        .counts
        .as_ref()
        .filter(|_| delivery.state == DeliveryState::Published)
    else {
        return note(delivery).unwrap_or_else(|| delivery.state.to_string());
    };
    let mut summary = format!("{} published", count(counts.accepted(), "row"));
    if counts.tables.len() > 1 {
        let rows: u64 = counts.tables.values().skip(1).sum();
        summary += &format!(
            ", and {} in {}",
            thousands(rows),
            count(counts.tables.len() as u64 - 1, "child table")
        );
    }
    if counts.rejected > 0 {
        summary += &format!("; {} rejected", thousands(counts.rejected));
    }
    summary
}

/// Why a delivery is not published, in one line.
pub fn note(delivery: &Delivery) -> Option<String> {
    Some(match delivery.state {
        DeliveryState::Repeat { of } => format!("a repeat of delivery {of}, so it adds nothing"),
        DeliveryState::Superseded => "superseded by a later delivery".to_owned(),
        DeliveryState::Inactive => "archived only, as the source is inactive".to_owned(),
        DeliveryState::Held | DeliveryState::Failed => delivery.problem.as_ref()?.message.clone(),
        _ => return None,
    })
}
