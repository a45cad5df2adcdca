//! What a run of stages asks of a sampler.

use batc_passes::{Spread, Stage};
use batc_theory::{Arena, Contents, Density, Expr, Function, Kernel, Op, ScoreTable};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// Roughly the nanoseconds for one sample on one core. It is counted, never timed.
    pub cost: f64,
    /// Whether the samples' own weights change.
    pub weighs: bool,
    /// The sources of noise that each sample draws from.
    pub noises: usize,
    /// The most columns that hold the state at once.
    pub columns: usize,
    /// Whether some draw has a quantile that takes a search for each sample.
    pub needs_a_sampler: bool,
}

const COST_OF_WEIGHING: f64 = 0.3;

impl Summary {
    pub fn of(arena: &Arena, stage: &Stage) -> Self {
        let weighs = stage.weight == Spread::Varying;
        let is_search = |expr| match arena.view(expr) {
            (Op::Draw(density), [source, parameters @ ..]) => {
                !arena.is_noise(*source) || has_varying_shape(arena, density, parameters)
            }
            _ => false,
        };
        Self {
            cost: Self::cost_of(arena, &stage.kernel) + if weighs { COST_OF_WEIGHING } else { 0.0 },
            weighs,
            columns: stage.columns.len(),
            noises: stage.noises(arena).len(),
            needs_a_sampler: arena
                .children_first(&stage.kernel.values())
                .into_iter()
                .any(is_search),
        }
    }

    pub fn cost_of(arena: &Arena, kernel: &Kernel) -> f64 {
        use Function::*;
        let cost = |expr| match arena.view(expr) {
            (Op::Draw(_), [source, ..]) if !arena.is_noise(*source) => 1000.0,
            (Op::AtScore(density), [_, parameters @ ..]) => match () {
                _ if ScoreTable::suits(arena, density, parameters) => 4.0,
                _ if density.measure().is_summed() => 25.0,
                _ => 700.0,
            },
            (Op::Cdf(_) | Op::Settle, _) => 100.0,
            (Op::Draw(_) | Op::Call(LogGamma | LogBessel), _) => 10.0,
            (Op::Call(NormalCdf), _) => 3.0,
            (
                Op::Call(Exp | Log | Log1p | Expt | Sin | Cos | Tan | Asin | Acos | Atan | Atan2),
                _,
            ) => 0.4,
            (Op::Noise(_) | Op::Call(Div | Sqrt | Hypot | Modulo), _) => 0.2,
            _ => 0.02,
        };
        let varies = |expr| arena.contains(expr, Contents::VARYING);
        arena
            .children_first_where(&kernel.values(), varies)
            .into_iter()
            .map(cost)
            .sum()
    }

    pub fn add(&mut self, later: Self) {
        self.cost += later.cost;
        self.columns = self.columns.max(later.columns);
        self.weighs |= later.weighs;
        self.noises += later.noises;
        self.needs_a_sampler |= later.needs_a_sampler;
    }

    /// Whether anything differs between samples.
    pub fn varies(self) -> bool {
        self.cost > 0.0
    }
}

fn has_varying_shape(arena: &Arena, density: Density, parameters: &[Expr]) -> bool {
    let mut parameters = parameters.iter().enumerate();
    parameters.any(|(index, &it)| density.is_shape(index) && arena.contains(it, Contents::VARYING))
}
