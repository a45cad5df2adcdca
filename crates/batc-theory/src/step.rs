//! The one form that every action, and the prior, lowers to.

use crate::Expr;

/// Some draws, the next state and a log weight, all over the state before.
///
/// Its expressions are ground and free of checks. Draws are their [`Op::Draw`](crate::Op::Draw)
/// nodes: a node that two expressions share is one draw.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// These happen at once. Other state variables keep their values.
    pub updates: Vec<Update>,
    /// The terms of the log weight. A density that stood as a factor is one
    /// [`Op::LogDensity`](crate::Op::LogDensity).
    pub log_weights: Vec<Expr>,
    /// 0, or the [code](crate::SiteId::code) of the first check that fails. A failure counts only
    /// in a world whose weight is not zero after the step.
    pub fault: Expr,
    /// State variables that nothing reads after this step.
    pub forgotten: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Update {
    pub target: Expr,
    pub value: Expr,
}

impl Default for Step {
    fn default() -> Self {
        Self {
            updates: Vec::new(),
            log_weights: Vec::new(),
            fault: Expr::ZERO,
            forgotten: Vec::new(),
        }
    }
}

impl Step {
    /// Every expression that it computes: the updates' values, the log weights, then the fault.
    pub fn roots(&self) -> Vec<Expr> {
        let values = self.updates.iter().map(|update| update.value);
        values
            .chain(self.log_weights.iter().copied())
            .chain([self.fault])
            .collect()
    }

    /// The same step with its [roots](Self::roots) rewritten together.
    pub fn map(&self, rewrite: impl FnOnce(&[Expr]) -> Vec<Expr>) -> Self {
        let mut step = self.clone();
        let values = step.updates.iter_mut().map(|update| &mut update.value);
        let slots = values.chain(&mut step.log_weights).chain([&mut step.fault]);
        for (slot, root) in slots.zip(rewrite(&self.roots())) {
            *slot = root;
        }
        step
    }
}
