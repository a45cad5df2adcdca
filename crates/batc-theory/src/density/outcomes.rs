//! Finite draws as lists of outcomes.

use crate::{Arena, Builder, Density, Expr, Op, Term};

/// How a density with finitely many values numbers them, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// False, then true. The one parameter is the chance of true.
    Truths,
    /// The parameters are values and their weights, alternating.
    Pairs,
    /// The whole numbers up to the first parameter.
    Counts,
}

/// One way for a finite draw to come out. Its chance means nothing unless the parameters are valid.
#[derive(Clone, Copy, Debug)]
pub struct Possibility {
    pub value: Expr,
    pub chance: Expr,
    /// It keeps its digits where the chance underflows.
    pub log_chance: Expr,
}

impl Density {
    /// Whether its values are finitely many, though their number may wait for run time.
    pub fn is_listed(self) -> bool {
        self.family().listing().is_some()
    }

    /// How many values a [listed](Self::is_listed) density has.
    pub fn count<'b>(self, p: &[Term<'b>]) -> Term<'b> {
        match self.family().listing() {
            Some(Listing::Truths) => p[0].real(2.0),
            Some(Listing::Pairs) => p[0].real((p.len() / 2) as f64),
            Some(Listing::Counts) => p[0] + 1.0,
            None => p[0].real(f64::INFINITY),
        }
    }

    /// The outcomes of a [listed](Self::is_listed) density that have these numbers.
    pub fn possibilities<'b>(self, numbers: &[Term<'b>], p: &[Term<'b>]) -> Vec<Possibility> {
        let (family, total) = (self.family(), super::finite::total(p));
        // Shares of a total that has overflowed are not 0, which would hide the fault.
        let total = total
            .constant()
            .filter(|it| it.is_infinite())
            .map_or(total, |_| total.real(f64::NAN));
        let possibility = |&number: &Term<'b>| {
            let (value, chance, log_chance) = match family.listing() {
                Some(Listing::Truths) => {
                    let holds = number.equals(1.0);
                    let chance = holds.select(p[0], 1.0 - p[0]);
                    (holds, chance, family.log_density(holds, p))
                }
                Some(Listing::Pairs) => {
                    let share = every_other(&p[1..], number) / total;
                    (every_other(p, number), share, share.ln())
                }
                _ => {
                    let log_chance = family.log_density(number, p);
                    (number, log_chance.exp(), log_chance)
                }
            };
            Possibility {
                value: value.expr,
                chance: chance.expr,
                log_chance: log_chance.expr,
            }
        };
        numbers.iter().map(possibility).collect()
    }
}

/// The entry with this number, among the first, the third and so on.
fn every_other<'b>(entries: &[Term<'b>], number: Term<'b>) -> Term<'b> {
    if let Some(&entry) = number
        .constant()
        .and_then(|it| entries.get(2 * it as usize))
    {
        return entry;
    }
    let later = entries.iter().step_by(2).enumerate().skip(1);
    later.fold(entries[0], |others, (index, &entry)| {
        number.equals(index as f64).select(entry, others)
    })
}

impl Arena {
    /// How many outcomes `draw` has, if it is a finite draw and that does not wait for run time.
    pub fn outcome_count(&self, draw: Expr) -> Option<usize> {
        let (Op::Draw(density), [_, parameters @ ..]) = self.view(draw) else {
            return None;
        };
        Some(match density.family().listing()? {
            Listing::Truths => 2,
            Listing::Pairs => parameters.len() / 2,
            Listing::Counts => (self.constant(parameters[0])? as usize).saturating_add(1),
        })
    }

    /// Each of the [counted](Self::outcome_count) outcomes of `draw`. The caller limits the count.
    pub fn possibilities(&mut self, draw: Expr) -> Vec<Possibility> {
        let (Op::Draw(density), Some(count)) = (self.op(draw), self.outcome_count(draw)) else {
            return Vec::new();
        };
        let operands = self.copy_operands(draw);
        let builder = Builder::new(self);
        let numbers: Vec<Term> = (0..count).map(|it| builder.real(it as f64)).collect();
        density.possibilities(&numbers, &builder.terms(&operands[1..]))
    }
}
