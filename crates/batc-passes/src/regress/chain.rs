//! The prior and a plan's effects, composed into terms over the unknowns.

use batc_syntax::Diagnostic;
use batc_theory::{Contents, Expr, ExprMap, ExprSet, Op, Sort, Start, Tape, Theory, factors};
use indexmap::IndexMap;

use super::effects::{Effect, Relevant};
use super::unknowns::{Origin, Unknown, density_at, fresh_variable, open_draws};

/// The state at some point, and the integrand so far. A state variable with no entry in `state`
/// stands for its own initial value.
#[derive(Default)]
pub struct Chain {
    pub state: IndexMap<Expr, Expr>,
    pub unknowns: Vec<Unknown>,
    pub factors: Vec<Expr>,
}

impl Chain {
    /// One of the priors, as far as it bears on its own weights and on `wanted`.
    pub fn from_prior(
        theory: &mut Theory,
        prior: usize,
        wanted: &[Expr],
    ) -> Result<Self, Diagnostic> {
        let steps = theory.prior(prior)?;
        let densities = theory.prior_densities(prior)?;
        let densities = theory.arena.strip_checks(&densities);
        let mut needed: ExprSet = theory
            .arena
            .find(&densities, Contents::STATE)
            .into_iter()
            .collect();
        needed.extend(wanted);
        let mut next = 0;
        while let Some(&atom) = needed.get_index(next) {
            let value = theory.initial_value(atom)?;
            needed.extend(theory.arena.find(value.as_slice(), Contents::STATE));
            next += 1;
        }
        let scheduled = steps.iter().flat_map(|it| &it.updates).map(|it| it.target);
        let scheduled: ExprSet = scheduled.filter(|it| needed.contains(it)).collect();
        let mut chain = Self::default();
        for &atom in needed.difference(&scheduled).chain(&scheduled) {
            chain.initialise(theory, atom, &densities)?;
        }
        for density in chain.over_unknowns(theory, &densities, &ExprMap::default(), &[]) {
            chain.weigh(theory, density);
        }
        Ok(chain)
    }

    fn initialise(
        &mut self,
        theory: &mut Theory,
        atom: Expr,
        densities: &[Expr],
    ) -> Result<(), Diagnostic> {
        let value = match (theory.start(atom)?, theory.initial_value(atom)?) {
            (Start::Known(value), _) | (_, Some(value)) => theory.arena.strip_checks(&[value]),
            (Start::Unset, _) if theory.sort_of(atom) != Sort::Real => {
                return Err(theory.unset_error(atom));
            }
            _ => {
                let unknown = Unknown::under(theory, atom, densities, Origin::Fluent);
                self.unknowns.push(unknown);
                return Ok(());
            }
        };
        let mut value = self.over_unknowns(theory, &value, &ExprMap::default(), &[])[0];
        let is_drawn = match theory.arena.view(value) {
            (Op::Draw(_), operands) => theory.arena.is_noise(operands[0]),
            _ => false,
        };
        if let (Op::Draw(density), true) = (theory.arena.op(value), is_drawn) {
            let parameters = theory.arena.copy_operands(value);
            value = density_at(&mut theory.arena, density, atom, &parameters[1..]);
            let unknown = Unknown::under(theory, atom, &[value], Origin::Fluent);
            self.unknowns.push(unknown);
        }
        let value = self.open(theory, value);
        if is_drawn {
            self.factors.push(value);
        } else {
            self.state.insert(atom, value);
        }
        Ok(())
    }

    fn open(&mut self, theory: &mut Theory, expr: Expr) -> Expr {
        let opened = open_draws(theory, &[expr]);
        self.unknowns.extend(opened.unknowns);
        self.factors.extend(opened.densities);
        opened.roots[0]
    }

    fn weigh(&mut self, theory: &mut Theory, density: Expr) {
        let density = self.open(theory, density);
        self.factors.extend(factors(&theory.arena, density));
    }

    /// Runs the plan, and gives the goal over the unknowns.
    pub fn run(&mut self, theory: &mut Theory, tape: &Tape, relevant: &Relevant) -> Expr {
        for (entry, &position) in tape.entries(theory).zip(&relevant.sequence) {
            let literals = theory.literals(entry);
            self.apply(theory, &relevant.effects[position as usize], &literals);
        }
        self.apply(theory, &relevant.goal, &[]);
        self.factors.pop().unwrap_or(Expr::ONE)
    }

    fn apply(&mut self, theory: &mut Theory, effect: &Effect, literals: &[Expr]) {
        let mut renamed = ExprMap::default();
        for &unknown in &effect.unknowns {
            let variable = fresh_variable(theory, unknown.variable);
            renamed.insert(unknown.variable, variable);
            self.unknowns.push(Unknown {
                variable,
                ..unknown
            });
        }
        let roots = self.over_unknowns(theory, &effect.roots(), &renamed, literals);
        let (values, factors) = roots.split_at(effect.updates.len());
        let targets = effect.updates.iter().map(|it| it.target);
        self.state.extend(targets.zip(values.iter().copied()));
        self.factors.extend(factors);
    }

    /// Expressions over the present state, as ones over the unknowns. Their noise is new.
    fn over_unknowns(
        &self,
        theory: &mut Theory,
        roots: &[Expr],
        renamed: &ExprMap<Expr>,
        literals: &[Expr],
    ) -> Vec<Expr> {
        theory
            .arena
            .rebuild(roots, |arena, node, operands| match arena.op(node) {
                Op::Fluent(_) => *self.state.get(&node).unwrap_or(&node),
                Op::Variable(_) => *renamed.get(&node).unwrap_or(&node),
                Op::Argument(position) => literals[position as usize],
                Op::Noise(_) => arena.fresh_noise(&[]),
                _ => arena.with_operands(node, operands),
            })
    }
}
