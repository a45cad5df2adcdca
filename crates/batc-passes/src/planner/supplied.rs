//! A stage whose noise is an input, for integrators that choose the noise themselves.

use batc_theory::{
    Arena, Builder, Cell, Contents, Expr, ExprMap, ExprSet, Function, Kernel, Op, Operands, Store,
    Term,
};

use super::{FAULT_COLUMN, LOG_WEIGHT, Stage};

/// What the columns that stand for noise hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoiseScale {
    /// Numbers between 0 and 1.
    Uniform,
    /// Their standard normal quantiles, which reach any distance into a Gaussian's tail.
    Normal,
    /// Such quantiles for noise that is used only through them, and otherwise uniform numbers.
    Mixed,
}

/// A kernel that reads its noise from columns, in an arena of its own.
pub struct Supplied {
    pub arena: Arena,
    pub kernel: Kernel,
    /// Columns that hold no state, one for each source of noise.
    pub noise_columns: std::ops::Range<u32>,
    /// Those of them that hold normal quantiles.
    pub normal_columns: Vec<u32>,
    /// Where it stores how far each sample is from having any weight, if some can have none.
    /// Only on the normal scale.
    pub distance_column: Option<u32>,
}

impl Stage {
    /// Its sources of noise.
    pub fn noises(&self, arena: &Arena) -> Vec<Expr> {
        arena.find(&self.kernel.values(), Contents::NOISE)
    }

    pub fn with_supplied_noise(&self, source: &Arena, scale: NoiseScale) -> Supplied {
        let first = self.first_spare_column(source);
        let noises = self.noises(source);
        let noise_columns = first..first + noises.len() as u32;
        let columns: ExprMap<u32> = noises.iter().copied().zip(noise_columns.clone()).collect();
        let uniform = self.uniform_noises(source, scale);
        let normal = noises.iter().filter(|&it| !uniform.contains(it));
        let normal_columns = normal.map(|it| columns[it]).collect();
        let mut arena = Arena::default();
        let mut supply = Supply::default();
        let mut images = ExprMap::<Expr>::default();
        for expr in source.children_first(&self.kernel.values()) {
            let (op, operands) = source.view(expr);
            let operands: Operands = operands.iter().map(|it| images[it]).collect();
            let image = match op {
                Op::Noise(_) if uniform.contains(&expr) => {
                    supply.uniform(&mut arena, columns[&expr])
                }
                Op::Noise(_) => supply.normal(&mut arena, columns[&expr]),
                Op::Cell(own) => arena.leaf(Op::Cell(self.cell(own))),
                _ => supply.make(&mut arena, op, &operands),
            };
            images.insert(expr, image);
        }
        let copy = |store: &Store| Store {
            cell: self.cell(store.cell),
            value: images[&store.value],
        };
        let mut kernel = Kernel {
            stores: self.kernel.stores.iter().map(copy).collect(),
            latitude: self.kernel.latitude,
        };
        let distance = (scale == NoiseScale::Normal)
            .then(|| distance(&mut arena, &kernel))
            .flatten();
        let distance_column = distance.map(|value| {
            kernel.stores.push(Store {
                cell: Cell::Column(noise_columns.end),
                value,
            });
            noise_columns.end
        });
        Supplied {
            arena,
            kernel,
            noise_columns,
            normal_columns,
            distance_column,
        }
    }

    /// The sources of noise whose columns hold uniform numbers.
    fn uniform_noises(&self, arena: &Arena, scale: NoiseScale) -> ExprSet {
        match scale {
            NoiseScale::Uniform => self.noises(arena).into_iter().collect(),
            NoiseScale::Normal => ExprSet::default(),
            NoiseScale::Mixed => {
                let values = self.kernel.values();
                let users = arena.children_first(&values).into_iter();
                let used = users.flat_map(|it| match arena.view(it) {
                    (Op::Call(Function::NormalQuantile) | Op::Draw(_), [_, rest @ ..]) => rest,
                    (_, operands) => operands,
                });
                let used = used.chain(&values);
                used.copied().filter(|&it| arena.is_noise(it)).collect()
            }
        }
    }

    fn first_spare_column(&self, arena: &Arena) -> u32 {
        let read = arena
            .find(&self.kernel.values(), Contents::COLUMN)
            .into_iter()
            .map(|it| arena.op(it));
        let written = self.kernel.stores.iter().map(|store| Op::Cell(store.cell));
        let touched = read.chain(written).filter_map(|op| match op {
            Op::Cell(Cell::Column(column)) => Some(column),
            _ => None,
        });
        touched
            .chain(self.columns.iter().copied())
            .chain(self.cells.iter().flat_map(|it| it.columns.iter().copied()))
            .fold(FAULT_COLUMN, u32::max)
            + 1
    }
}

/// Builds a kernel's nodes over columns of noise. A uniform number near 1 has too few digits for
/// the upper tail, so what can be made from its normal score instead is.
#[derive(Default)]
struct Supply {
    /// The score of each noise whose column holds that.
    scores: ExprMap<Expr>,
    /// The noises whose columns hold them as they are.
    uniforms: ExprSet,
    /// The noise behind each `1 - noise`.
    complemented: ExprMap<Expr>,
}

impl Supply {
    /// The noise, where `column` holds it.
    fn uniform(&mut self, arena: &mut Arena, column: u32) -> Expr {
        let noise = arena.leaf(Op::Cell(Cell::Column(column)));
        self.uniforms.insert(noise);
        noise
    }

    /// The noise, where `column` holds its score.
    fn normal(&mut self, arena: &mut Arena, column: u32) -> Expr {
        let cell = arena.leaf(Op::Cell(Cell::Column(column)));
        let builder = Builder::new(arena);
        let score = builder.term(cell);
        let noise = score.below(0.0).select(tail(score), bulk(score)).expr;
        self.scores.insert(noise, cell);
        noise
    }

    fn make(&mut self, arena: &mut Arena, op: Op, operands: &[Expr]) -> Expr {
        match (op, operands) {
            (Op::Draw(density), [noise, parameters @ ..])
                if let Some(&score) = self.scores.get(noise) =>
            {
                density.draw_at_score(arena, score, parameters)
            }
            (Op::Draw(density), [noise, parameters @ ..]) if self.uniforms.contains(noise) => {
                let score = arena.call(Function::NormalQuantile, &[*noise]);
                density.draw_at_score(arena, score, parameters)
            }
            (Op::Call(function), _) => self
                .by_score(&Builder::new(arena), function, operands)
                .unwrap_or_else(|| arena.make(op, operands)),
            _ => arena.make(op, operands),
        }
    }

    fn by_score(
        &mut self,
        builder: &Builder,
        function: Function,
        operands: &[Expr],
    ) -> Option<Expr> {
        use Function::*;
        let score_of = |noise: &Expr| self.scores.get(noise).map(|&it| builder.term(it));
        let term = match (function, operands) {
            (NormalQuantile, [noise]) => score_of(noise)?,
            (Sub, [Expr::ONE, noise]) => {
                let score = score_of(noise)?;
                let complement = score.below(0.0).select(bulk(score), tail(score));
                self.complemented.insert(complement.expr, *noise);
                complement
            }
            // An exponential draw, which needs its digits at both ends.
            (Log, [complement]) => {
                let score = score_of(self.complemented.get(complement)?)?;
                let near_zero = (-tail(score)).unary(Log1p);
                score.below(0.0).select(near_zero, tail(score).ln())
            }
            _ => return None,
        };
        Some(term.expr)
    }
}

/// The chance beyond a score, on its own side. It is kept off 0.
fn tail(score: Term<'_>) -> Term<'_> {
    let chance = (-score.abs()).unary(Function::NormalCdf);
    chance.binary(Function::Max, f64::MIN_POSITIVE)
}

/// The chance on its other side. It is kept off 1.
fn bulk(score: Term<'_>) -> Term<'_> {
    (1.0 - tail(score)).binary(Function::Min, 1f64.next_down())
}

/// A number that falls as a sample nears the tests that give it weight, and is 0 once it passes.
fn distance(arena: &mut Arena, kernel: &Kernel) -> Option<Expr> {
    let log_weight = kernel
        .stores
        .iter()
        .find(|it| it.cell == Cell::Column(LOG_WEIGHT))?
        .value;
    let never = arena.real(f64::NEG_INFINITY);
    let (mut gaps, mut distances) = (ExprMap::<Gap>::default(), ExprMap::<Expr>::default());
    for expr in arena.children_first(&[log_weight]) {
        let gap = gap(arena, expr, &gaps, never);
        gaps.insert(expr, gap);
        let distance = match (arena.op(expr), &arena.copy_operands(expr)[..]) {
            (Op::Call(Function::Add), [a, b]) => arena.sum([distances[a], distances[b]]),
            (Op::Call(Function::If), [test, yes, no]) if *no == never => {
                arena.sum([gaps[test].to_true, distances[yes]])
            }
            (Op::Call(Function::If), [test, yes, no]) if *yes == never => {
                arena.sum([gaps[test].to_false, distances[no]])
            }
            (Op::Call(Function::If), [test, yes, no]) => {
                arena.select(*test, distances[yes], distances[no])
            }
            _ => Expr::ZERO,
        };
        distances.insert(expr, distance);
    }
    Some(distances[&log_weight]).filter(|&it| it != Expr::ZERO)
}

/// How far a test is from holding, and from failing.
#[derive(Clone, Copy)]
struct Gap {
    to_true: Expr,
    to_false: Expr,
}

fn gap(arena: &mut Arena, expr: Expr, gaps: &ExprMap<Gap>, never: Expr) -> Gap {
    use Function::*;
    let (op, operands) = (arena.op(expr), arena.copy_operands(expr));
    let builder = Builder::new(arena);
    let term = |expr| builder.term(expr);
    let excess = |a, b| (term(a) - term(b)).binary(Max, 0.0);
    let (to_true, to_false) = match (op, &operands[..]) {
        // This only guards a weight of zero from NaN, and says nothing of how near it is.
        (Op::Call(Equal), &[_, bound]) if bound == never => (term(Expr::ZERO), term(Expr::ZERO)),
        (Op::Call(Equal), &[a, b]) => ((term(a) - term(b)).abs(), term(expr)),
        (Op::Call(Less | AtMost), &[a, b]) => (excess(a, b), excess(b, a)),
        (Op::Call(Not), [a]) => (term(gaps[a].to_false), term(gaps[a].to_true)),
        (Op::Call(And), [a, b]) => (
            term(gaps[a].to_true) + term(gaps[b].to_true),
            term(gaps[a].to_false).binary(Min, term(gaps[b].to_false)),
        ),
        (Op::Call(Or), [a, b]) => (
            term(gaps[a].to_true).binary(Min, term(gaps[b].to_true)),
            term(gaps[a].to_false) + term(gaps[b].to_false),
        ),
        _ => (!term(expr), term(expr)),
    };
    Gap {
        to_true: to_true.expr,
        to_false: to_false.expr,
    }
}
