//! Finds an initial density whose total is infinite, which sampling would take for a wide one.

use batc_syntax::Diagnostic;

use super::log_terms;
use super::schedule::{Event, Factor};
use crate::{Contents, Density, Expr, ExprMap, Function, Op, Theory, evaluate, expand_densities};

/// Two values, the second further out than any belief reaches.
const FAR: [f64; 2] = [1e50, 1e100];
/// The quantile at which every other draw is held. It is no point of symmetry.
const ORDINARY: f64 = 0.382;
/// Each costs a pass over the prior.
const MOST_TRIED: usize = 16;

/// Why a variable's density may have no finite total.
enum Suspicion {
    /// No named density covers it.
    DrawnVaguely,
    /// A named density is on its exponential or its reciprocal, which level off.
    UnderCurve,
}

impl Theory {
    /// Fails if the mass in each decade of a variable never falls, however far out it is.
    /// `events` are what the `written` factors became.
    pub(super) fn check_proper(
        &mut self,
        written: &[Factor],
        events: &[Event],
    ) -> Result<(), Diagnostic> {
        let suspects = events.iter().filter_map(|event| match event {
            Event::Set(update) => Some((update.target, self.suspicion(update.value)?)),
            Event::Weigh(_) => None,
        });
        for (variable, suspicion) in suspects.take(MOST_TRIED).collect::<Vec<_>>() {
            // The mass in a decade is the density times the distance. A Cauchy's falls as its square.
            let (log_weight, power) = match suspicion {
                Suspicion::DrawnVaguely => (Some(self.log_weight_by(variable, events)), -1.0),
                Suspicion::UnderCurve => (self.log_density_alone(variable, written, events), 1.0),
            };
            let Some(log_weight) = log_weight else {
                continue;
            };
            let log_mass = |value: f64| {
                let input = |it| if it == variable { value } else { ORDINARY };
                evaluate(&self.arena, &[log_weight], input)[0] + power * value.abs().ln()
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

    fn suspicion(&self, value: Expr) -> Option<Suspicion> {
        let arena = &self.arena;
        let undoes_curve = |node: Expr| match arena.view(node) {
            (Op::Call(Function::Log), &[inner]) | (Op::Call(Function::Div), &[_, inner]) => {
                arena.contains(inner, Contents::NOISE)
            }
            _ => false,
        };
        match arena.view(value) {
            (Op::Draw(Density::StudentT), &[_, Expr::ONE, ..]) => Some(Suspicion::DrawnVaguely),
            (Op::Call(Function::Wrap), _) => None,
            _ => arena
                .children_first(&[value])
                .into_iter()
                .any(undoes_curve)
                .then_some(Suspicion::UnderCurve),
        }
    }

    /// The logarithm of the written factors on `variable`, if nothing ties it to any other.
    fn log_density_alone(
        &mut self,
        variable: Expr,
        written: &[Factor],
        events: &[Event],
    ) -> Option<Expr> {
        let is_drawn_from_factors = self.written_initial_value(variable).is_none();
        let arena = &mut self.arena;
        let feeds =
            |event: &Event| matches!(event, Event::Set(it) if arena.mentions(it.value, variable));
        let weights = written.iter().map(|it| it.weight);
        let own: Vec<Expr> = weights.filter(|&it| arena.mentions(it, variable)).collect();
        if !is_drawn_from_factors
            || events.iter().any(feeds)
            || arena.find(&own, Contents::STATE) != [variable]
        {
            return None;
        }
        let terms = log_terms(arena, &own, None);
        let total = arena.sum(terms);
        Some(expand_densities(arena, &[total])[0])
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
