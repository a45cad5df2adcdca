//! A linear value of states, from demonstrations whose actions are marked relevant or not.

use batc_syntax::Diagnostic;

use crate::column::Column;
use crate::log::Log;
use crate::read::{Marks, Traces};
use crate::vocabulary::Sort;
use crate::weights::{Demand, best_weights};
use crate::write;

/// By how much one change must exceed another to count as larger.
const MARGIN: f64 = 1e-9;

/// The weights that best order the fluents as some demonstrations do.
#[derive(Clone, Debug)]
pub struct LearnedValues {
    /// Every fluent, as a theory writes it, with its weight.
    pub weights: Vec<(String, f64)>,
    /// By how much the weights fall short of what the rows ask, in all.
    pub shortfall: f64,
    /// The `define-reward` form.
    pub text: String,
    /// What the user should know about the demonstrations.
    pub notes: Vec<String>,
}

/// Finds the weights with the least total shortfall, and of those the least in size.
pub fn learn_values(demonstrations: Traces) -> Result<LearnedValues, Diagnostic> {
    let log = demonstrations.finish(Marks::Required)?;
    let demands = demands(&log, marks(&log)?);
    let weights = best_weights(log.states.len(), &demands);
    let shortfall = demands.iter().map(|it| it.shortfall(&weights)).sum::<i64>() as f64;
    let weights: Vec<f64> = weights.into_iter().map(|it| it as f64).collect();

    let vocabulary = &log.vocabulary;
    let symbolic = vocabulary
        .predicates
        .iter()
        .filter(|predicate| predicate.sort == Sort::Symbol);
    let mut notes: Vec<String> = symbolic
        .map(|predicate| {
            format!(
                "`{}` holds symbols, which have no size, so its weight is 0",
                predicate.name
            )
        })
        .collect();
    notes.extend(log.notes.iter().cloned());
    if shortfall > 0.0 {
        notes.push(format!(
            "the demonstrations conflict: the total shortfall is {shortfall}"
        ));
    }
    Ok(LearnedValues {
        text: write::reward(vocabulary, &weights),
        weights: (0..)
            .map(|fluent| vocabulary.fluent_text(fluent))
            .take(weights.len())
            .zip(weights)
            .collect(),
        shortfall,
        notes,
    })
}

fn marks(log: &Log) -> Result<&Column, Diagnostic> {
    let hint = "mark each row that has an action as relevant or not, with true or false";
    let absent = || Diagnostic::new("the demonstrations have no column `relevant`").hint(hint);
    let marks = log.marks.as_ref().ok_or_else(absent)?;
    let mut known = log
        .links
        .iter()
        .map(|link| marks.get(link.to))
        .filter(|mark| !mark.is_nan())
        .peekable();
    if known.peek().is_none() || known.any(|mark| mark != 0.0 && mark != 1.0) {
        return Err(Diagnostic::new("the column `relevant` does not hold truth values").hint(hint));
    }
    Ok(marks)
}

/// At most one demand for each ordered pair of fluents, however many rows there are.
fn demands(log: &Log, marks: &Column) -> Vec<Demand> {
    let count = log.states.len();
    let mut rows = vec![0; count * count];
    let mut sizes = vec![f64::NAN; count];
    for link in &log.links {
        let mark = marks.get(link.to);
        if mark.is_nan() {
            continue;
        }
        for (fluent, column) in log.states.iter().enumerate() {
            if log.vocabulary.sort(fluent) != Sort::Symbol {
                sizes[fluent] = (column.get(link.to) - column.get(link.from)).abs();
            }
        }
        for more in (0..count).filter(|&more| sizes[more] > MARGIN) {
            for less in (0..count).filter(|&less| sizes[more] - sizes[less] > MARGIN) {
                let (heavier, lighter) = if mark == 1.0 {
                    (more, less)
                } else {
                    (less, more)
                };
                rows[heavier * count + lighter] += 1;
            }
        }
    }
    let asked = rows.iter().enumerate().filter(|&(_, &rows)| rows > 0);
    asked
        .map(|(pair, &rows)| Demand {
            heavier: pair / count,
            lighter: pair % count,
            rows,
        })
        .collect()
}
