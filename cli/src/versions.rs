//! `apply` and `pull`, and the question that comes after a plan.

use std::io::{IsTerminal, Write};

use sluss_api::{Plan, PullRules};
use sluss_spec::{Error, Result};

use crate::arguments::Apply;
use crate::output::{say, tell};
use crate::place::Place;

/// Returns whether the copies have followed.
pub fn apply(place: &Place, options: &Apply) -> Result<bool> {
    let files = place.files()?;
    if place.stack.is_some() {
        files.refuse_passwords()?;
    }
    let project = if options.plan {
        place.to_read()?
    } else {
        place.unapplied(&files)?
    };
    let plan = project.plan(&files, options.rules())?;
    show(&plan);
    plan.check()?;
    if !plan.has_changes() {
        say("nothing to apply");
    }
    if options.plan {
        return Ok(true);
    }
    if plan.has_changes() {
        ask(options.yes)?;
    }
    // That the two sides agree is worth remembering too.
    project.apply(&plan)?;
    if plan.has_changes() {
        say("applied");
    }
    let problems = project.settle_copies()?;
    problems.iter().for_each(tell);
    Ok(problems.is_empty())
}

/// Returns whether everything could be pulled.
pub fn pull(place: &Place, rules: PullRules) -> Result<bool> {
    let files = place.files()?;
    let pulled = place.unapplied(&files)?.pull(&files, rules)?;
    pulled.written.iter().for_each(say);
    if pulled.written.is_empty() && pulled.problems.is_empty() {
        say("nothing to pull");
    }
    pulled.notices.iter().for_each(tell);
    pulled.problems.iter().for_each(tell);
    Ok(pulled.problems.is_empty())
}

pub fn show(plan: &Plan) {
    if plan.has_changes() {
        say(plan.to_string().trim_end());
    }
    plan.notices().iter().for_each(tell);
}

/// False if only the plan was asked for.
pub fn confirm(options: &Apply) -> Result<bool> {
    if options.plan {
        return Ok(false);
    }
    ask(options.yes).map(|()| true)
}

/// Fails unless the user agrees.
pub fn ask(yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !std::io::stdin().is_terminal() {
        return Err(
            Error::refused("nothing has been changed, as there is no terminal to ask on")
                .remedy("add --yes to go ahead"),
        );
    }
    write!(std::io::stderr(), "Go ahead? [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::refused("nothing has been changed")),
    }
}
