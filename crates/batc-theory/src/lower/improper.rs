//! Finds an initial density whose total is infinite, which sampling would take for a wide one.

use batc_syntax::Diagnostic;

use super::log_terms;
use super::schedule::Event;
use crate::{Density, Expr, ExprMap, Op, Theory, evaluate, expand_densities};

/// Two values, the second further out than any belief reaches.
const FAR: [f64; 2] = [1e50, 1e100];
/// The quantile at which every other draw is held. It is no point of symmetry.
const ORDINARY: f64 = 0.382;
/// Each costs a pass over the prior.
const MOST_TRIED: usize = 16;

impl Theory {
    /// Fails if the mass in each decade of a variable never falls, however far out it is.
    pub(super) fn check_proper(&mut self, events: &[Event]) -> Result<(), Diagnostic> {
        let drawn_from_cauchy = |event: &Event| match event {
            Event::Set(update) => match self.arena.view(update.value) {
                (Op::Draw(Density::StudentT), &[_, Expr::ONE, ..]) => Some(update.target),
                _ => None,
            },
            Event::Weigh(_) => None,
        };
        let suspects = events.iter().filter_map(drawn_from_cauchy);
        for variable in suspects.take(MOST_TRIED).collect::<Vec<_>>() {
            let log_weight = self.log_weight_by(variable, events);
            // A Cauchy draw's own mass in a decade falls as the distance grows.
            let log_mass = |value: f64| {
                let input = |it| if it == variable { value } else { ORDINARY };
                evaluate(&self.arena, &[log_weight], input)[0] - value.abs().ln()
            };
            let never_falls = |sign: f64| {
                let [near, far] = FAR.map(|it| log_mass(sign * it));
                near > f64::NEG_INFINITY && far >= near - 1e-6
            };
            if never_falls(1.0) || never_falls(-1.0) {
                let name = self.spell(variable);
                let message = format!("the initial density of `{name}` has no finite total");
                return Err(self.at_declaration(variable, message).hint(format!(
                    "bound `{name}` on both sides, or leave it out of `define-ini-p-expr` to make it \
                     flat and put this factor in its first reading's likelihood"
                )));
            }
        }
        Ok(())
    }

    /// The whole log weight, over `variable` and noise.
    fn log_weight_by(&mut self, variable: Expr, events: &[Event]) -> Expr {
        let (arena, mut values, mut terms) = (&mut self.arena, ExprMap::default(), Vec::new());
        for event in events {
            match event {
                Event::Set(update) if update.target == variable => {}
                Event::Set(update) => {
                    let value = arena.substitute_in(update.value, &values);
                    values.insert(update.target, value);
                }
                Event::Weigh(factor) => terms.extend(log_terms(arena, &[factor.weight], None)),
            }
        }
        let total = arena.sum(terms);
        let total = arena.substitute_in(total, &values);
        expand_densities(arena, &[total])[0]
    }
}
