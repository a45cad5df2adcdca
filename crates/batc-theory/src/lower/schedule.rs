//! Orders the draws, assignments and weights of a joint density, each weight as early as it can be.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use batc_syntax::Diagnostic;

use super::{Position, Solved, solve_factor};
use crate::{
    Contents, Density, Expr, ExprMap, ExprSet, Function, Op, SiteId, Sort, Theory, Update,
};

/// A joint density to be put in order.
#[derive(Default)]
pub struct Joint {
    /// The state variables or parameters that the factors give a density to.
    pub unknowns: Vec<Expr>,
    pub assignments: Vec<Update>,
    pub factors: Vec<Factor>,
}

#[derive(Clone, Copy)]
pub struct Factor {
    pub weight: Expr,
    pub site: Option<SiteId>,
}

/// Each reads only what earlier events have set.
pub enum Event {
    Set(Update),
    Weigh(Factor),
}

/// What to do next, in order of preference. The number is an item's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Weigh(usize),
    Assign(usize),
    Draw(Position, usize),
}

enum Item {
    Assignment(Update),
    Factor(Factor),
    Done,
}

struct Scheduler<'a> {
    theory: &'a mut Theory,
    items: Vec<Item>,
    /// For each item, what it reads that has no value yet.
    waits_for: Vec<ExprSet>,
    readers: ExprMap<Vec<usize>>,
    unknowns: ExprSet,
    unset: ExprSet,
    tasks: BinaryHeap<Reverse<Task>>,
    events: Vec<Event>,
}

/// The scale of the Cauchy distribution that stands in where no named density can be drawn from.
const VAGUE_SCALE: f64 = 2.0;

impl Theory {
    pub(super) fn schedule(&mut self, joint: Joint) -> Result<Vec<Event>, Diagnostic> {
        self.check_measures(&joint)?;
        let targets = joint.assignments.iter().map(|it| it.target);
        let mut scheduler = Scheduler {
            theory: self,
            items: Vec::new(),
            waits_for: Vec::new(),
            readers: ExprMap::default(),
            unknowns: joint.unknowns.iter().copied().collect(),
            unset: targets.chain(joint.unknowns.iter().copied()).collect(),
            tasks: BinaryHeap::new(),
            events: Vec::new(),
        };
        for assignment in joint.assignments {
            scheduler.add(Item::Assignment(assignment), assignment.value);
        }
        for factor in joint.factors {
            scheduler.add(Item::Factor(factor), factor.weight);
        }
        scheduler.finish_tasks();
        for unknown in joint.unknowns {
            if scheduler.unset.contains(&unknown) {
                scheduler.draw_vaguely(unknown);
                scheduler.finish_tasks();
            }
        }
        scheduler.check_finished()?;
        Ok(scheduler.events)
    }

    /// An unknown is summed or integrated, not both.
    fn check_measures(&self, joint: &Joint) -> Result<(), Diagnostic> {
        let mut is_summed: ExprMap<Option<bool>> =
            joint.unknowns.iter().map(|&it| (it, None)).collect();
        let weights: Vec<Expr> = joint.factors.iter().map(|it| it.weight).collect();
        for check in self.arena.find(&weights, Contents::CHECK) {
            if let (Op::Checked(site), &[inner]) = self.arena.view(check)
                && let (Op::Density(density), [x, ..]) = self.arena.view(inner)
                && let Some(earlier) = is_summed.get_mut(x)
                && *earlier.get_or_insert(density.measure().is_summed())
                    != density.measure().is_summed()
            {
                let message = format!(
                    "`{}` has both a discrete and a continuous density",
                    self.spell(*x)
                );
                return Err(
                    Diagnostic::at(&self.vocabulary.sites[site.index()].span, message)
                        .hint("write such a mixture with `if` and `draw`"),
                );
            }
        }
        Ok(())
    }
}

impl Scheduler<'_> {
    fn add(&mut self, item: Item, expr: Expr) {
        let index = self.items.len();
        let read = self
            .theory
            .arena
            .find(&[expr], Contents::STATE | Contents::VARIABLE);
        let waits_for: ExprSet = read
            .into_iter()
            .filter(|it| self.unset.contains(it))
            .collect();
        for &variable in &waits_for {
            self.readers.entry(variable).or_default().push(index);
        }
        self.items.push(item);
        self.waits_for.push(waits_for);
        self.enqueue(index);
    }

    fn enqueue(&mut self, index: usize) {
        let task = match (&self.items[index], self.waits_for[index].len()) {
            (Item::Assignment(_), 0) => Task::Assign(index),
            (Item::Factor(_), 0) => Task::Weigh(index),
            (Item::Factor(_), _) => Task::Draw(Position::Variable, index),
            _ => return,
        };
        self.tasks.push(Reverse(task));
    }

    fn finish_tasks(&mut self) {
        while let Some(Reverse(task)) = self.tasks.pop() {
            match task {
                Task::Draw(position, index) => self.try_draw(index, position),
                Task::Weigh(index) | Task::Assign(index) => {
                    match std::mem::replace(&mut self.items[index], Item::Done) {
                        Item::Assignment(update) => self.set(update),
                        Item::Factor(factor) => self.events.push(Event::Weigh(factor)),
                        Item::Done => {}
                    }
                }
            }
        }
    }

    fn set(&mut self, update: Update) {
        self.events.push(Event::Set(update));
        self.unset.swap_remove(&update.target);
        for index in self.readers.remove(&update.target).unwrap_or_default() {
            self.waits_for[index].shift_remove(&update.target);
            self.enqueue(index);
        }
    }

    fn try_draw(&mut self, index: usize, position: Position) {
        let Item::Factor(factor) = self.items[index] else {
            return;
        };
        for unknown in self.waits_for[index].clone() {
            if self.unknowns.contains(&unknown)
                && let Some(solved) =
                    solve_factor(&mut self.theory.arena, factor.weight, unknown, position)
                && self.is_computable(solved.value)
            {
                self.items[index] = Item::Done;
                return self.draw(unknown, solved, factor.site);
            }
        }
        if position == Position::Variable {
            self.tasks
                .push(Reverse(Task::Draw(Position::Location, index)));
        }
    }

    fn is_computable(&self, value: Expr) -> bool {
        let read = self
            .theory
            .arena
            .find(&[value], Contents::STATE | Contents::VARIABLE);
        !read.iter().any(|it| self.unset.contains(it))
    }

    fn draw(&mut self, target: Expr, solved: Solved, site: Option<SiteId>) {
        self.set(Update {
            target,
            value: solved.value,
        });
        for weight in super::factors(&self.theory.arena, solved.rest) {
            self.add(Item::Factor(Factor { weight, site }), weight);
        }
    }

    /// Draws from a distribution that covers every value, and divides the weight by it.
    fn draw_vaguely(&mut self, unknown: Expr) {
        let (density, parameters) = self.vague_density(unknown);
        let arena = &mut self.theory.arena;
        let noise = arena.fresh_noise(&[]);
        let value = arena.make(Op::Draw(density), &[&[noise], &parameters[..]].concat());
        let log = arena.make(
            Op::LogDensity(density),
            &[&[unknown], &parameters[..]].concat(),
        );
        let rest = (-crate::Builder::new(arena).term(log)).exp().expr;
        self.draw(unknown, Solved { value, rest }, None);
    }

    fn vague_density(&mut self, unknown: Expr) -> (Density, Vec<Expr>) {
        let symbols = self.symbols_beside(unknown);
        match self.theory.sort_of(unknown) {
            Sort::Truth => (Density::Binary, vec![self.theory.arena.real(0.5)]),
            Sort::Symbol if !symbols.is_empty() => (
                Density::Discrete,
                symbols.into_iter().flat_map(|it| [it, Expr::ONE]).collect(),
            ),
            _ => (
                Density::StudentT,
                vec![
                    Expr::ONE,
                    self.likely_centre(unknown),
                    self.theory.arena.real(VAGUE_SCALE),
                ],
            ),
        }
    }

    /// What the factors subtract `unknown` from, or from it, since a formula often peaks there.
    fn likely_centre(&self, unknown: Expr) -> Expr {
        let arena = &self.theory.arena;
        let centre = |expr| match arena.view(expr) {
            (Op::Call(Function::Sub), &[a, b]) if a == unknown => Some(b),
            (Op::Call(Function::Sub), &[a, b]) if b == unknown => Some(a),
            _ => None,
        };
        let mut centres = arena
            .children_first(&self.weights_on(unknown))
            .into_iter()
            .filter_map(centre);
        centres
            .find(|&it| self.is_computable(it))
            .unwrap_or(Expr::ZERO)
    }

    fn weights_on(&self, unknown: Expr) -> Vec<Expr> {
        let weight_of = |&index: &usize| match self.items[index] {
            Item::Factor(factor) => Some(factor.weight),
            _ => None,
        };
        self.readers
            .get(&unknown)
            .into_iter()
            .flatten()
            .filter_map(weight_of)
            .collect()
    }

    /// The symbols in the factors that read `unknown`, and the other objects of their types.
    fn symbols_beside(&mut self, unknown: Expr) -> ExprSet {
        let weights = self.weights_on(unknown);
        let Theory {
            arena, vocabulary, ..
        } = &mut *self.theory;
        let mut symbols = ExprSet::default();
        for expr in arena.children_first(&weights) {
            if let Op::Symbol(symbol) = arena.op(expr) {
                symbols.insert(expr);
                let kin = vocabulary
                    .types
                    .values()
                    .filter(|it| it.contains(&symbol))
                    .flatten();
                symbols.extend(kin.map(|&it| arena.symbol(it)));
            }
        }
        symbols
    }

    fn check_finished(&self) -> Result<(), Diagnostic> {
        let Some(&stuck) = self.unset.iter().min() else {
            return Ok(());
        };
        let message = format!(
            "the initial value of `{}` depends on itself, or on one that does",
            self.theory.spell(stuck)
        );
        Err(self.theory.at_declaration(stuck, message))
    }
}
