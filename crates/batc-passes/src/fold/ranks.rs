//! Worlds that differ in how many of a step's readings are certain in them.
//!
//! A point mass outweighs any density, so each such reading adds [`LOG_POINT_MASS`] to the log
//! weight of its world. Where all the worlds are in view, what the leaders gain is taken off the
//! evidence again.

use batc_theory::{Arena, Contents, Expr, Function, LOG_POINT_MASS};

use super::advance::Task;
use super::arithmetic::Arithmetic;
use super::flows::Flows;
use super::mix::{balanced, is_ruled_out};

/// What the readings that are `points` add to a log weight.
pub fn bonus_of(arena: &mut Arena, points: &[Expr]) -> Expr {
    let weight = arena.real(LOG_POINT_MASS);
    points.iter().fold(Expr::ZERO, |bonus, &is_point| {
        let own = arena.select(is_point, weight, Expr::ZERO);
        arena.plus(bonus, own)
    })
}

impl Task<'_> {
    /// Adds each branch's bonus to its weight where that matters, and gives what the step's log
    /// weight must then gain.
    pub fn rank(&self, arena: &mut Arena, flows: &mut Flows) -> Expr {
        let first = flows.inflows.first().map_or(Expr::ZERO, |it| it.bonus);
        let is_common = flows.inflows.iter().all(|it| it.bonus == first);
        if !flows.has_density || is_common && !self.varies(arena, first) {
            return Expr::ZERO;
        }
        let mut living = Vec::new();
        for inflow in flows.inflows.iter_mut().filter(|it| it.bonus != Expr::ZERO) {
            let is_dead = is_ruled_out(arena, inflow.log_weight);
            living.push(arena.select(is_dead, Expr::ZERO, inflow.bonus));
            inflow.log_weight = arena.plus(inflow.log_weight, inflow.bonus);
        }
        flows.log_weights.push(first);
        if self.is_varying {
            return Expr::ZERO;
        }
        let greatest = balanced(arena, Function::Max, living);
        arena.minus(Expr::ZERO, greatest)
    }

    fn varies(&self, arena: &Arena, expr: Expr) -> bool {
        let read = arena.find(&[expr], Contents::STATE);
        arena.contains(expr, Contents::NOISE) || read.iter().any(|it| self.varying.contains(it))
    }
}
