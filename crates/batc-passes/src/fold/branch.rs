//! Enumerates the ways in which a step's finite draws can come out.

use batc_theory::{Arena, Density, Expr, ExprMap, Function, Measure, Op, Possibility};

use super::affine::{Unknowns, specialise};
use super::report::{Blame, Obstacle};

/// A binomial draw of more trials than this is sampled.
const MOST_TRIALS: usize = 100;
/// A smaller chance is held as its logarithm, so that products do not underflow.
const LEAST_CHANCE: f64 = 1e-30;

/// Some expressions, once every finite draw in them has a value.
#[derive(Clone, Debug)]
pub struct Branch {
    pub roots: Vec<Expr>,
    /// The factor of its probability that is a constant.
    pub chance: f64,
    /// The logarithms of the other factors.
    pub log_weights: Vec<Expr>,
}

/// One value of a draw or of a test.
struct Way {
    value: Expr,
    chance: f64,
    log_weight: Expr,
}

pub struct Brancher<'a> {
    pub arena: &'a mut Arena,
    pub unknowns: &'a mut Unknowns,
    /// The first roots are values of state variables; these say which are truth values. It is
    /// empty unless the values should be made constants where they can be.
    pub is_truth: Vec<bool>,
    /// Whether each node holds a finite draw.
    pub undecided: ExprMap<bool>,
}

/// Whether `draw` is a draw with a short list of values.
pub fn is_finite_draw(arena: &Arena, draw: Expr) -> bool {
    let is_listed_out = matches!(arena.op(draw), Op::Draw(it) if it.measure() == Measure::Finite);
    let count = arena.outcome_count(draw);
    count.is_some_and(|count| is_listed_out || count <= MOST_TRIALS + 1)
}

impl Brancher<'_> {
    /// The branches of `roots`, or `None` if there are more than `most`.
    pub fn branches(
        &mut self,
        roots: Vec<Expr>,
        most: usize,
    ) -> Result<Option<Vec<Branch>>, Blame> {
        let (mut done, mut pending) = (
            Vec::new(),
            vec![Branch {
                roots,
                chance: 1.0,
                log_weights: Vec::new(),
            }],
        );
        while let Some(branch) = pending.pop() {
            let Some(fork) = self.next_fork(&branch.roots)? else {
                done.push(branch);
                continue;
            };
            for way in self
                .ways(fork)?
                .into_iter()
                .rev()
                .filter(|way| way.chance != 0.0)
            {
                let roots = specialise(
                    self.arena,
                    &branch.roots,
                    &ExprMap::from_iter([(fork, way.value)]),
                );
                let mut log_weights = branch.log_weights.clone();
                log_weights.extend((way.log_weight != Expr::ZERO).then_some(way.log_weight));
                pending.push(Branch {
                    roots,
                    chance: branch.chance * way.chance,
                    log_weights,
                });
            }
            if done.len() + pending.len() > most {
                return Ok(None);
            }
        }
        Ok(Some(done))
    }

    fn is_undecided(&mut self, expr: Expr) -> bool {
        if !self.unknowns.is_uncertain(self.arena, expr) {
            return false;
        }
        if let Some(&known) = self.undecided.get(&expr) {
            return known;
        }
        for node in self
            .arena
            .children_first_where(&[expr], |it| !self.undecided.contains_key(&it))
        {
            let is_choice =
                is_finite_draw(self.arena, node) && self.unknowns.is_unknown(self.arena, node);
            let below = self
                .arena
                .operands(node)
                .iter()
                .any(|it| self.undecided[it]);
            self.undecided.insert(node, is_choice || below);
        }
        self.undecided[&expr]
    }

    /// A draw whose parameters are decided, or a test that chooses among draws or constants.
    fn next_fork(&mut self, roots: &[Expr]) -> Result<Option<Expr>, Blame> {
        let Some(mut node) = roots.iter().copied().find(|&it| self.is_undecided(it)) else {
            return Ok(
                (0..self.is_truth.len()).find_map(|it| self.test_in(roots[it], self.is_truth[it]))
            );
        };
        loop {
            let operands = self.arena.copy_operands(node);
            match operands.iter().position(|&it| self.is_undecided(it)) {
                None => return Ok(Some(node)),
                // Forking on the test first makes the branches add, where the draws would multiply.
                Some(1..) if self.arena.op(node) == Op::Call(Function::If) => {
                    let obstacle = Obstacle::within(Op::Call(Function::If));
                    self.unknowns.affine(self.arena, operands[0])?;
                    return self
                        .unknowns
                        .certain(self.arena, operands[0], obstacle)
                        .map(Some);
                }
                Some(position) => node = operands[position],
            }
        }
    }

    /// A test whose outcome would bring `value` nearer to being a constant.
    fn test_in(&mut self, value: Expr, is_truth: bool) -> Option<Expr> {
        if self.arena.constant(value).is_some() || self.unknowns.is_uncertain(self.arena, value) {
            return None;
        }
        let arena = &*self.arena;
        let is_listed = |it| {
            let is_test = matches!(arena.op(it), Op::Call(function) if function.sort() != Some(batc_theory::Sort::Real));
            is_test || arena.constant(it).is_some()
        };
        match arena.view(value) {
            _ if is_truth => Some(value),
            (Op::Call(Function::If), &[test, yes, no]) if is_listed(yes) && is_listed(no) => {
                Some(test)
            }
            _ => None,
        }
    }

    fn ways(&mut self, fork: Expr) -> Result<Vec<Way>, Blame> {
        if !self.unknowns.is_unknown(self.arena, fork) {
            return Ok(self.ways_of_test(fork));
        }
        let operands = self.arena.copy_operands(fork);
        let mut ways = Vec::new();
        for outcome in self.arena.possibilities(fork) {
            let is_impossible = self.arena.constant(outcome.log_chance) == Some(f64::NEG_INFINITY);
            let chance = self.arena.constant(outcome.chance);
            ways.push(
                match chance.filter(|&it| it >= LEAST_CHANCE || is_impossible) {
                    Some(chance) => Way::with_chance(outcome.value, chance),
                    None => self.weighed_way(self.arena.op(fork), &operands[1..], outcome)?,
                },
            );
        }
        Ok(ways)
    }

    /// The density stays named where it has a conjugate prior.
    fn weighed_way(
        &mut self,
        draw: Op,
        parameters: &[Expr],
        outcome: Possibility,
    ) -> Result<Way, Blame> {
        let log_weight = match draw {
            Op::Draw(density @ (Density::Binary | Density::Binomial)) => {
                let operands = [&[outcome.value], parameters].concat();
                self.arena.make(Op::LogDensity(density), &operands)
            }
            _ => self
                .unknowns
                .certain(self.arena, outcome.log_chance, Obstacle::within(draw))?,
        };
        Ok(Way::with_weight(outcome.value, log_weight))
    }

    fn ways_of_test(&mut self, test: Expr) -> Vec<Way> {
        let never = self.arena.real(f64::NEG_INFINITY);
        vec![
            Way::with_weight(Expr::FALSE, self.arena.select(test, never, Expr::ZERO)),
            Way::with_weight(Expr::TRUE, self.arena.select(test, Expr::ZERO, never)),
        ]
    }
}

impl Way {
    fn with_chance(value: Expr, chance: f64) -> Self {
        Self {
            value,
            chance,
            log_weight: Expr::ZERO,
        }
    }

    fn with_weight(value: Expr, log_weight: Expr) -> Self {
        Self {
            value,
            chance: 1.0,
            log_weight,
        }
    }
}
