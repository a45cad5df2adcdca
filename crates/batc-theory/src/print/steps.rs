//! The text form of steps and kernels. It is for people, and is not read back.

use super::{Printer, Shared, Tree};
use crate::{Cell, Expr, Kernel, Step, Theory};

impl Theory {
    /// `(step TITLE (let NAME VALUE) ... (set FLUENT VALUE) ... (weigh LOG) ... (fault CODE))`.
    /// `$0` is the action's first number on the tape.
    pub fn print_step(&self, title: &str, step: &Step) -> String {
        let mut printer = Printer::new(self);
        let (mut lines, mut values) = opening(title, printer.shared(&step.roots()));
        for (update, value) in step.updates.iter().zip(values.by_ref()) {
            lines.push(Tree::call("set", [printer.tree(update.target), value]));
        }
        let weights = values.by_ref().take(step.log_weights.len());
        lines.extend(weights.map(|it| Tree::call("weigh", [it])));
        if step.fault != Expr::ZERO {
            lines.push(Tree::call("fault", values));
        }
        if !step.forgotten.is_empty() {
            let forgotten = step.forgotten.iter().map(|&it| printer.tree(it));
            lines.push(Tree::call("forget", forgotten));
        }
        in_lines("step", &lines)
    }

    /// `(kernel TITLE (let NAME VALUE) ... (store CELL VALUE) ...)`.
    pub fn print_kernel(&self, title: &str, kernel: &Kernel) -> String {
        let roots: Vec<Expr> = kernel.stores.iter().map(|it| it.value).collect();
        let (mut lines, values) = opening(title, Printer::new(self).shared(&roots));
        for (store, value) in kernel.stores.iter().zip(values) {
            let cell = match store.cell {
                Cell::Scalar(index) => format!("scalar{index}"),
                Cell::Column(index) => format!("column{index}"),
            };
            lines.push(Tree::call("store", [Tree::Word(cell), value]));
        }
        in_lines("kernel", &lines)
    }
}

/// The title and the shared terms, and the values that are still to be placed.
fn opening(title: &str, shared: Shared) -> (Vec<Tree>, impl Iterator<Item = Tree> + use<>) {
    let bindings = shared.bindings.into_iter();
    let lets = bindings.map(|it| Tree::call("let", [it.name, it.value]));
    let lines = [Tree::word(title)].into_iter().chain(lets).collect();
    (lines, shared.values.into_iter())
}

fn in_lines(head: &str, lines: &[Tree]) -> String {
    let lines: Vec<String> = lines.iter().map(Tree::to_string).collect();
    format!("({head} {})", lines.join("\n").replace('\n', "\n  "))
}
