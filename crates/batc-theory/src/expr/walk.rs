//! Traversals. They loop, because a long plan makes a deep term.

use rustc_hash::FxHashSet;

use super::{Arena, Contents, Expr, ExprMap, Function, Op, Operands};

impl Arena {
    /// Every node under `roots` once, operands before their users.
    pub fn children_first(&self, roots: &[Expr]) -> Vec<Expr> {
        self.children_first_where(roots, |_| true)
    }

    /// As [`Self::children_first`], skipping each node that `enter` refuses, and all below it.
    pub fn children_first_where(
        &self,
        roots: &[Expr],
        mut enter: impl FnMut(Expr) -> bool,
    ) -> Vec<Expr> {
        enum Task {
            Enter(Expr),
            Leave(Expr),
        }
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        let mut tasks: Vec<Task> = roots.iter().rev().copied().map(Task::Enter).collect();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Leave(expr) => order.push(expr),
                Task::Enter(expr) if seen.insert(expr) && enter(expr) => {
                    tasks.push(Task::Leave(expr));
                    tasks.extend(self.operands(expr).iter().rev().copied().map(Task::Enter));
                }
                Task::Enter(_) => {}
            }
        }
        order
    }

    /// The nodes of the given kinds under `roots`, each once.
    pub fn find(&self, roots: &[Expr], kinds: Contents) -> Vec<Expr> {
        let mut found = self.children_first_where(roots, |it| self.contains(it, kinds));
        found.retain(|&it| Contents::of(self.op(it)).meets(kinds));
        found
    }

    /// Whether `part` occurs in `expr`.
    pub fn mentions(&self, expr: Expr, part: Expr) -> bool {
        let at_or_above = self.children_first_where(&[expr], |it| it >= part);
        at_or_above.contains(&part)
    }

    /// The operands of a nest of calls of `function`, in order: the factors of a product, say.
    /// A repeated nest stays whole after its first use, so that sharing cannot blow up.
    pub fn flatten(&self, function: Function, expr: Expr) -> Vec<Expr> {
        let mut opened = FxHashSet::default();
        let (mut items, mut pending) = (Vec::new(), vec![expr]);
        while let Some(item) = pending.pop() {
            if self.op(item) == Op::Call(function) && opened.insert(item) {
                pending.extend(self.operands(item).iter().rev());
            } else {
                items.push(item);
            }
        }
        items
    }

    /// Rebuilds `roots` from the leaves up. `change` sees each node after its operands have been
    /// rebuilt, and gives what stands for it.
    pub fn rewrite(
        &mut self,
        roots: &[Expr],
        mut change: impl FnMut(&mut Self, Expr) -> Expr,
    ) -> Vec<Expr> {
        self.rebuild(roots, |arena, expr, operands| {
            let rebuilt = arena.with_operands(expr, operands);
            // Where the node simplified to one of its operands, `change` has already seen it.
            let is_new = rebuilt == expr || arena.view(rebuilt) == (arena.op(expr), operands);
            if is_new {
                change(arena, rebuilt)
            } else {
                rebuilt
            }
        })
    }

    /// Replaces each key of `replacements` by its value, all at once.
    pub fn substitute(&mut self, roots: &[Expr], replacements: &ExprMap<Expr>) -> Vec<Expr> {
        self.rebuild(roots, |arena, expr, operands| {
            let replacement = replacements.get(&expr).copied();
            replacement.unwrap_or_else(|| arena.with_operands(expr, operands))
        })
    }

    /// [`Self::substitute`] on one expression.
    pub fn substitute_in(&mut self, expr: Expr, replacements: &ExprMap<Expr>) -> Expr {
        self.substitute(&[expr], replacements)[0]
    }

    /// `roots` without their [`Op::Checked`] wrappers.
    pub fn strip_checks(&mut self, roots: &[Expr]) -> Vec<Expr> {
        self.rebuild(roots, |arena, expr, operands| match arena.op(expr) {
            Op::Checked(_) => operands[0],
            _ => arena.with_operands(expr, operands),
        })
    }

    /// Maps `roots` from the leaves up. `build` gets each original node and its operands' images.
    pub fn rebuild(
        &mut self,
        roots: &[Expr],
        mut build: impl FnMut(&mut Self, Expr, &[Expr]) -> Expr,
    ) -> Vec<Expr> {
        let order = self.children_first(roots);
        let mut images = ExprMap::with_capacity_and_hasher(order.len(), Default::default());
        for expr in order {
            let operands: Operands = self.operands(expr).iter().map(|it| images[it]).collect();
            images.insert(expr, build(self, expr, &operands));
        }
        roots.iter().map(|root| images[root]).collect()
    }

    /// The node `expr` over other operands.
    pub fn with_operands(&mut self, expr: Expr, operands: &[Expr]) -> Expr {
        if self.operands(expr) == operands {
            return expr;
        }
        self.make(self.op(expr), operands)
    }
}
