//! A move as kernels that list its successors, for a batch of states at a time.
//!
//! A move with many draws is split into *stages* of a few draws each. Between stages a state
//! carries just what the later ones read, and equal such states are shared. So the 4,096
//! successors of each state of twelve machines become a few hundred edges.

use batc_infer::{Engine, Error};
use batc_jit::Code;
use batc_theory::{Arena, Cell, Contents, Expr, ExprMap, ExprSet, Function, Op, Sort, Update};

use super::draws::{self, finite_draws};
use super::states::{Field, Layout, PLACE};
use crate::machine::Move;

/// A move with at most this many outcomes has one stage.
const SMALL_MOVE: usize = 32;
const OUTCOMES_IN_A_STAGE: usize = 8;

/// The columns in which a stage leaves its results.
pub mod column {
    pub const POSSIBLE: u32 = 0;
    pub const CHANCE: u32 = 1;
    pub const COUNT: u32 = 2;
    pub const LOG_WEIGHT: u32 = 3;
    pub const COST: u32 = 4;
    pub const FAULT: u32 = 5;
    pub const LATE_FAULT: u32 = 6;
    /// The first of those that hold a state's fields.
    pub const STATE: u32 = 7;
}

pub struct Stage {
    pub code: Code,
    /// The outcomes of each of its draws, whose numbers it reads from the scalars. `None` stands
    /// for the greatest value in [`column::COUNT`].
    pub counts: Vec<Option<usize>>,
    /// Of the states that it starts from.
    pub layout: Layout,
    /// What it changes, and the columns that hold the new values.
    pub writes: Vec<(Field, u32)>,
    /// The length of its successors.
    pub words: usize,
    pub is_last: bool,
}

/// The state variables of a space, and how they are packed.
#[derive(Clone)]
pub struct Variables {
    pub exprs: ExprSet,
    pub layout: Layout,
}

impl Variables {
    pub fn new(theory: &batc_theory::Theory, exprs: ExprSet) -> Self {
        let sorts = exprs.iter().map(|&it| theory.sort_of(it));
        let layout = Layout::new(theory.vocabulary.symbols.len(), sorts);
        Self { exprs, layout }
    }

    /// Code that stores `values` in the columns from `first`, from states in their own columns.
    pub fn compile(&self, engine: &mut Engine, values: &[Expr], first: u32) -> Result<Code, Error> {
        let stores: Vec<(u32, Expr)> = (first..).zip(values.iter().copied()).collect();
        compile(engine, self.exprs.iter().copied(), &stores)
    }

    /// The first column that holds no field.
    pub fn free_column(&self) -> u32 {
        column::STATE + self.exprs.len() as u32
    }
}

fn compile(
    engine: &mut Engine,
    inputs: impl Iterator<Item = Expr>,
    stores: &[(u32, Expr)],
) -> Result<Code, Error> {
    crate::columns::compile(engine, inputs.zip(column::STATE..), stores)
}

/// What is left of a move after its earlier stages.
struct Remainder {
    possible: Expr,
    /// These start out as the log weight, cost, fault and late fault, and are 0 once given.
    results: [Expr; 4],
    place: Expr,
    updates: Vec<Update>,
    /// The values that the last stage passed on, as variables.
    carried: Vec<(Expr, Sort)>,
    layout: Layout,
}

/// The stages of a move, or `None` if its draws are not finite. A state between stages `i - 1`
/// and `i` is at the place `first_place + i`. With `is_whole`, there is only one stage.
pub fn stages(
    engine: &mut Engine,
    variables: &Variables,
    whole: &Move,
    first_place: u32,
    is_whole: bool,
) -> Result<Option<Vec<Stage>>, Error> {
    let mut remainder = Remainder {
        possible: whole.possible,
        results: [whole.log_weight, whole.cost, whole.fault, whole.late_fault],
        place: whole.place,
        updates: whole.updates.clone(),
        carried: Vec::new(),
        layout: variables.layout.clone(),
    };
    let changed: ExprSet = whole.updates.iter().map(|it| it.target).collect();
    let mut stages: Vec<Stage> = Vec::new();
    while !stages.last().is_some_and(|it| it.is_last) {
        let arena = &engine.theory.arena;
        let draws = finite_draws(arena, &remainder.roots());
        let Some(mut draws) = draws.filter(|_| !arena.contains(whole.possible, Contents::NOISE))
        else {
            return Ok(None);
        };
        let taken = match leading(arena, &draws, if is_whole { 1 << 16 } else { SMALL_MOVE }) {
            all if all == draws.len() => all,
            _ if is_whole => return Ok(None),
            _ => leading(arena, &draws, OUTCOMES_IN_A_STAGE),
        };
        let next_place = (taken < draws.len()).then_some(first_place + stages.len() as u32 + 1);
        draws.truncate(taken);
        stages.push(remainder.split_off(engine, variables, &changed, &draws, next_place)?);
    }
    Ok(Some(stages))
}

/// How many of the first draws have at most `most` outcomes together; at least one, if any.
fn leading(arena: &Arena, draws: &[Expr], most: usize) -> usize {
    let products = draws.iter().scan(1_usize, |product, &draw| {
        *product = product.saturating_mul(arena.outcome_count(draw)?);
        (*product <= most).then_some(())
    });
    products.count().max(1).min(draws.len())
}

impl Remainder {
    fn roots(&self) -> Vec<Expr> {
        let values = self.updates.iter().map(|it| it.value);
        values.chain(self.results).chain([self.place]).collect()
    }

    fn set_roots(&mut self, roots: Vec<Expr>) {
        let values = self.updates.iter_mut().map(|it| &mut it.value);
        let slots = values.chain(&mut self.results).chain([&mut self.place]);
        slots.zip(roots).for_each(|(slot, root)| *slot = root);
    }

    /// The stage that makes `draws`. Its successors are at `next_place`, unless it is the last.
    fn split_off(
        &mut self,
        engine: &mut Engine,
        variables: &Variables,
        changed: &ExprSet,
        draws: &[Expr],
        next_place: Option<u32>,
    ) -> Result<Stage, Error> {
        let theory = &mut engine.theory;
        let counts = draws
            .iter()
            .map(|&it| theory.arena.outcome_count(it))
            .collect();
        let [chance, count] = self.make(&mut theory.arena, draws);
        let possible = std::mem::replace(&mut self.possible, Expr::TRUE);
        let mut stores = vec![
            (column::POSSIBLE, possible),
            (column::CHANCE, chance),
            (column::COUNT, count),
        ];
        stores.extend((column::LOG_WEIGHT..).zip(self.take_results(&theory.arena)));
        let mut written = self.take_updates(&theory.arena, variables);
        let place = next_place.map_or(self.place, |it| theory.arena.real(f64::from(it)));
        written.push((PLACE, place));

        let (inputs, layout) = (std::mem::take(&mut self.carried), self.layout.clone());
        let passed = next_place.map(|_| self.pass_on(theory, variables, changed, &inputs));
        self.layout = variables
            .layout
            .extended(self.carried.iter().map(|it| it.1));
        let fields = self.layout.fields[variables.exprs.len()..].iter().copied();
        written.extend(fields.zip(passed.unwrap_or_default()));

        let columns = column::STATE + layout.fields.len() as u32..;
        stores.extend(columns.clone().zip(written.iter().map(|it| it.1)));
        let inputs = variables
            .exprs
            .iter()
            .copied()
            .chain(inputs.iter().map(|it| it.0));
        Ok(Stage {
            code: compile(engine, inputs, &stores)?,
            counts,
            layout,
            writes: written.iter().map(|it| it.0).zip(columns).collect(),
            words: self.layout.words,
            is_last: next_place.is_none(),
        })
    }

    /// Replaces each draw by the outcome that a scalar numbers. Gives the chance of them all, and
    /// the last one's count.
    fn make(&mut self, arena: &mut Arena, draws: &[Expr]) -> [Expr; 2] {
        let (mut chance, mut count) = (Expr::ONE, Expr::ONE);
        let roots = arena.rebuild(&self.roots(), |arena, expr, operands| {
            let position = draws.iter().position(|&it| it == expr);
            let (Some(position), Op::Draw(density)) = (position, arena.op(expr)) else {
                return arena.with_operands(expr, operands);
            };
            let number = arena.leaf(Op::Cell(Cell::Scalar(position as u32)));
            let outcome = draws::outcome(arena, density, &operands[1..], number);
            (chance, count) = (
                arena.call(Function::Mul, &[chance, outcome.chance]),
                outcome.count,
            );
            outcome.value
        });
        self.set_roots(roots);
        [chance, count]
    }

    /// Each result that no draw is left in, or else 0.
    fn take_results(&mut self, arena: &Arena) -> [Expr; 4] {
        self.results
            .each_mut()
            .map(|result| match arena.contains(*result, Contents::NOISE) {
                true => Expr::ZERO,
                false => std::mem::replace(result, Expr::ZERO),
            })
    }

    /// The updates that no draw is left in. The others' fields are cleared until their turn.
    fn take_updates(&mut self, arena: &Arena, variables: &Variables) -> Vec<(Field, Expr)> {
        let waits = |update: &Update| arena.contains(update.value, Contents::NOISE);
        let write = |update: &Update| {
            let field = variables.layout.fields[variables.exprs.get_index_of(&update.target)?];
            Some((
                field,
                if waits(update) {
                    Expr::ZERO
                } else {
                    update.value
                },
            ))
        };
        let written = self.updates.iter().filter_map(write).collect();
        self.updates.retain(waits);
        written
    }

    /// The greatest parts of what is left that draw nothing. They become the carried variables.
    fn pass_on(
        &mut self,
        theory: &mut batc_theory::Theory,
        variables: &Variables,
        changed: &ExprSet,
        inputs: &[(Expr, Sort)],
    ) -> Vec<Expr> {
        let (roots, arena) = (self.roots(), &theory.arena);
        let draws = |expr: Expr| arena.contains(expr, Contents::NOISE);
        let stays = |expr: &Expr| {
            let is_fixed =
                arena.constant(*expr).is_some() || matches!(arena.op(*expr), Op::Argument(_));
            is_fixed || variables.exprs.contains(expr) && !changed.contains(expr)
        };
        let users = arena.children_first_where(&roots, draws);
        let parts = users
            .iter()
            .flat_map(|&it| arena.operands(it))
            .chain(&roots);
        let passed: ExprSet = parts
            .filter(|&&it| !draws(it) && !stays(&it))
            .copied()
            .collect();
        let mut names = ExprMap::default();
        for &part in &passed {
            let input = inputs.iter().find(|it| it.0 == part);
            let sort = input.map_or_else(|| theory.sort_of(part), |it| it.1);
            let name = theory.arena.fresh_auxiliary();
            names.insert(part, name);
            self.carried.push((name, sort));
        }
        self.set_roots(theory.arena.substitute(&roots, &names));
        passed.into_iter().collect()
    }
}
