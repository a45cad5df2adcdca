//! Keeps sampled runs together. Where a policy picks among many uses of one action, the runs
//! would scatter over as many kernels; with the arguments in registers, one kernel serves all.

use batc_syntax::Diagnostic;
use batc_theory::{ActionId, Call, Theory, Update};
use indexmap::IndexMap;

use super::{Act, Node, NodeId, Program};

/// How much larger the shared step may be than that of one use.
const GROWTH: usize = 4;

#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    action: ActionId,
    unobserved: Vec<usize>,
    next: NodeId,
}

impl Program {
    /// Makes uses of one action that go on in the same way share a node, where that is cheap
    /// and they are at least `fewest`.
    pub fn merge_actions(&mut self, theory: &mut Theory, fewest: usize) -> Result<(), Diagnostic> {
        let mut groups = IndexMap::<Likeness, Vec<(NodeId, Act)>>::new();
        for id in self.ids() {
            if let Node::Act(act) = self.node(id) {
                let likeness = Likeness {
                    action: act.call.action,
                    unobserved: theory.unobserved(&act.call),
                    next: act.next,
                };
                groups.entry(likeness).or_default().push((id, act.clone()));
            }
        }
        for uses in groups.values().filter(|it| it.len() >= fewest) {
            self.merge(theory, uses)?;
        }
        Ok(())
    }

    fn merge(&mut self, theory: &mut Theory, uses: &[(NodeId, Act)]) -> Result<(), Diagnostic> {
        let (first_id, first) = &uses[0];
        let mut shared = first.clone();
        for (position, argument) in shared.call.arguments.iter_mut().enumerate() {
            if uses
                .iter()
                .any(|(_, it)| it.call.arguments[position] != *argument)
            {
                *argument = theory.arena.fresh_auxiliary();
            }
        }
        let allowed = size(theory, &first.call)?.saturating_mul(GROWTH.min(uses.len()));
        if !size(theory, &shared.call).is_ok_and(|size| size <= allowed) {
            return Ok(());
        }
        let registers = shared.call.arguments.clone();
        let next = self.add(Node::Act(shared), *first_id);
        for (id, act) in uses {
            let pairs = registers.iter().zip(&act.call.arguments);
            let differing = pairs.filter(|(target, value)| target != value);
            let updates = differing.map(|(&target, &value)| Update { target, value });
            let updates = updates.collect();
            self.replace(*id, Node::Assign { updates, next });
        }
        Ok(())
    }
}

fn size(theory: &mut Theory, call: &Call) -> Result<usize, Diagnostic> {
    let transition = theory.transition(call)?;
    let roots = [
        transition.step.roots(),
        vec![transition.possible, transition.cost],
    ]
    .concat();
    Ok(theory.arena.children_first(&roots).len())
}
