//! Which state variables can matter. Leaving out the rest can make a state space finite.

use batc_theory::{Arena, Contents, Expr, ExprMap, ExprSet, Op, Start, Theory, Update};
use rustc_hash::FxHashSet;

use super::{Machine, observed};
use crate::program::{Node, NodeId};

/// The state variables that `read` depends on, through any number of these updates.
pub fn relevant(arena: &Arena, mut read: Vec<Expr>, updates: &[Update]) -> ExprSet {
    let mut values = ExprMap::<Vec<Expr>>::default();
    for update in updates {
        values.entry(update.target).or_default().push(update.value);
    }
    let (mut variables, mut seen) = (ExprSet::default(), FxHashSet::default());
    while let Some(expr) = read.pop() {
        if !arena.contains(expr, Contents::STATE) || !seen.insert(expr) {
            continue;
        }
        if arena.is_state(expr) {
            variables.insert(expr);
            read.extend(values.remove(&expr).unwrap_or_default());
        }
        read.extend(arena.operands(expr));
    }
    variables.sort_unstable();
    variables
}

impl Machine {
    /// The fluents whose values at the start a run may read. One with no initial value is left out
    /// if the program always sets it first.
    pub fn inputs(
        &self,
        theory: &mut Theory,
        asked: &[Expr],
    ) -> Result<Vec<Expr>, batc_syntax::Diagnostic> {
        let mut inputs = Vec::new();
        for &variable in &self.variables {
            let is_fluent = matches!(theory.arena.op(variable), Op::Fluent(_));
            if is_fluent
                && (theory.start(variable)? != Start::Unset
                    || self.reads_first(&theory.arena, variable, asked))
            {
                inputs.push(variable);
            }
        }
        Ok(inputs)
    }

    fn reads_first(&self, arena: &Arena, variable: Expr, asked: &[Expr]) -> bool {
        let reads = |roots: &[Expr]| roots.iter().any(|&it| arena.mentions(it, variable));
        let (mut pending, mut seen) = (vec![self.program.entry], FxHashSet::<NodeId>::default());
        while let Some(id) = pending.pop() {
            let node = self.program.node(id);
            if !seen.insert(id) {
                continue;
            }
            let (mut read, mut is_set) = (node.expressions(), false);
            match node {
                Node::End(_) => read.extend(asked),
                Node::Act(act) => {
                    let transition = &self.transitions[&act.call];
                    read.extend([observed(transition), transition.step.roots()].concat());
                    read.extend(transition.readings.iter().map(|it| it.value));
                    read.extend(asked.iter().filter(|_| transition.possible != Expr::TRUE));
                    is_set = transition
                        .step
                        .updates
                        .iter()
                        .any(|it| it.target == variable);
                }
                _ => {}
            }
            if reads(&read) || reads(&[self.reward.value]) {
                return true;
            }
            pending.extend(node.successors().into_iter().filter(|_| !is_set));
        }
        false
    }
}
