//! Roughly how far a branch that no sample takes could move each answer, from the code alone.
//!
//! A prize large enough to matter is written somewhere: in the theory, the question or the plan.
//! So the sizes of those numbers are carried through the kernels. This only decides whether to
//! heat islands, and an overestimate costs nothing but their time.

use batc_passes::Preset;
use batc_theory::{Arena, Cell, Contents, Expr, ExprMap, Function, Op};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::CompiledStage;
use crate::population::Program;
use crate::route::{Journey, Route};

#[derive(Clone, Copy)]
struct Scale {
    /// Of the value itself.
    size: f64,
    /// Of the change that one branch can make in it.
    stake: f64,
}

#[derive(Clone, Copy)]
enum Part {
    /// With the size of its largest argument.
    Action {
        argument: f64,
    },
    Question,
}

#[derive(Clone)]
pub struct Stakes<'p> {
    program: Program<'p>,
    cells: FxHashMap<Cell, Scale>,
}

impl<'p> Stakes<'p> {
    /// For each ending and question.
    pub fn of_answers(program: Program<'p>, journey: &Journey) -> Vec<Vec<f64>> {
        let preset = |preset: &Preset| {
            let (scalar, value) = match *preset {
                Preset::Constant { scalar, value } => (scalar, value),
                Preset::Parameter { scalar, index } => (scalar, program.parameters[index]),
            };
            (Cell::Scalar(scalar), Scale::plain(value))
        };
        let cells = program.presets.iter().map(preset).collect();
        let mut history = Self { program, cells };
        history.follow(&journey.prior);
        history.follow(&journey.history);
        let at_endings = journey.endings.iter().map(|ending| {
            let mut stakes = history.clone();
            stakes.follow(&ending.route);
            (ending.readout.stages.iter()).for_each(|it| stakes.run(it, Part::Question));
            let outputs = ending.readout.outputs.iter();
            outputs.map(|it| stakes.of_cell(it.mean).stake).collect()
        });
        at_endings.collect()
    }

    /// Takes each distinct move twice, so that any of them can pass a stake to any other.
    fn follow(&mut self, route: &Route) {
        let (mut largest, mut rest) = (
            IndexMap::<_, f64, FxBuildHasher>::default(),
            route.arguments,
        );
        for leg in &route.legs {
            let arguments = rest.split_off(..leg.arguments as usize).unwrap_or_default();
            let size = largest.entry(leg.id).or_default();
            *size = arguments.iter().fold(*size, |most, it| most.max(it.abs()));
        }
        for (id, &argument) in largest.iter().chain(&largest) {
            for stage in &self.program.moves[id.index()].stages {
                self.run(stage, Part::Action { argument });
            }
        }
    }

    fn run(&mut self, stage: &CompiledStage, part: Part) {
        let (arena, plan) = (self.program.arena, &stage.plan);
        let mut scales = ExprMap::<Scale>::default();
        for expr in arena.children_first(&plan.kernel.values()) {
            let scale = match (arena.view(expr), arena.constant(expr), part) {
                (_, Some(value), _) => Scale::plain(value),
                ((Op::Argument(_), _), _, Part::Action { argument }) => Scale::plain(argument),
                ((Op::Cell(cell), _), ..) => self.of_cell(plan.cell(cell)),
                // In a question it is a barrier. In an action it is mostly a rate of growth.
                ((Op::Call(Function::Exp), [power]), _, Part::Question) => {
                    let size = scales[power].size.exp();
                    Scale { size, stake: size }
                }
                _ => Scale::of_node(arena, expr, &scales),
            };
            scales.insert(expr, scale);
        }
        for store in &plan.kernel.stores {
            let (cell, scale) = (plan.cell(store.cell), scales[&store.value]);
            let known = self.cells.entry(cell).or_insert(scale);
            *known = known.either(scale);
        }
    }

    fn of_cell(&self, cell: Cell) -> Scale {
        self.cells.get(&cell).copied().unwrap_or(Scale::plain(1.0))
    }
}

impl Scale {
    fn plain(value: f64) -> Self {
        Self {
            size: value.abs(),
            stake: 0.0,
        }
    }

    fn of_node(arena: &Arena, expr: Expr, scales: &ExprMap<Self>) -> Self {
        use Function::*;
        let (op, operands) = arena.view(expr);
        let widest = operands.iter().map(|it| scales[it]);
        let widest = widest.reduce(Self::either).unwrap_or(Self::plain(1.0));
        let varies = |expr: Expr| arena.contains(expr, Contents::VARYING);
        let unit = |stake: f64| Self { size: 1.0, stake };
        match (op, operands) {
            (Op::Noise(_), _) => Self::plain(1.0),
            (Op::Call(Mul), [a, b]) => scales[a].times(scales[b]),
            (Op::Call(MulAdd), [a, b, c]) => scales[a].times(scales[b]).either(scales[c]),
            (Op::Call(Div), [a, b]) => scales[a].times(match arena.constant(*b) {
                Some(divisor) => Self::plain(1.0 / divisor),
                None => unit(scales[b].stake.min(1.0)),
            }),
            (Op::Call(If), [test, yes, no]) => {
                let branches = scales[yes].either(scales[no]);
                branches.times(unit(f64::from(varies(*test))))
            }
            (Op::Call(Add | Sub | Neg | Abs | Sqrt | Hypot | NormalQuantile), _) => widest,
            (Op::Call(Sin | Cos | Wrap | Atan | Atan2), _) => unit(widest.stake.min(1.0)),
            (Op::Call(Min | Max | Floor | Ceiling | Round | Modulo | Expt) | Op::Draw(_), _) => {
                Self {
                    stake: widest.stake.max(f64::from(varies(expr))),
                    ..widest
                }
            }
            // A test, or a function that can pass for a soft one.
            _ => unit(f64::from(varies(expr))),
        }
    }

    fn either(self, other: Self) -> Self {
        Self {
            size: self.size.max(other.size),
            stake: self.stake.max(other.stake),
        }
    }

    fn times(self, other: Self) -> Self {
        Self {
            size: self.size * other.size,
            stake: (self.stake * other.size).max(other.stake * self.size),
        }
    }
}
