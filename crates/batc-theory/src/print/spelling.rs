//! How each kind of node is written.

use batc_syntax::spell_name;

use super::sharing::unchecked;
use super::{Printer, Tree};
use crate::{Cell, Density, Expr, Function, Op, Quantifier, Sort, SymbolId, with_stack};

impl Printer<'_> {
    /// The node's name if it has one, and otherwise its text.
    pub(super) fn refer(&mut self, expr: Expr) -> Tree {
        let named = |printer: &Self, expr| printer.words.get(&expr).cloned();
        let node = unchecked(&self.theory.arena, expr);
        named(self, expr)
            .or_else(|| named(self, node))
            .unwrap_or_else(|| with_stack(|| self.spell(node)))
    }

    pub(super) fn spell(&mut self, node: Expr) -> Tree {
        let theory = self.theory;
        let (op, operands) = theory.arena.view(node);
        match op {
            Op::Real(value) => Tree::number(value.get()),
            Op::Truth(value) => Tree::word(if value { "#t" } else { "#f" }),
            Op::Symbol(symbol) => self.symbol(symbol),
            Op::Fluent(id) if operands.is_empty() => Tree::name(theory.vocabulary.fluent_name(id)),
            Op::Fluent(id) => {
                let name = spell_name(theory.vocabulary.fluent_name(id));
                Tree::call(name, self.each(operands))
            }
            Op::Variable(id) => self.christen(node, &theory.vocabulary.variable(id).name),
            Op::Auxiliary(number) => self.christen(node, &format!("aux{number}")),
            Op::Argument(position) => self.christen(node, &format!("${position}")),
            Op::Cell(Cell::Scalar(index)) => self.christen(node, &format!("scalar{index}")),
            Op::Cell(Cell::Column(index)) => self.christen(node, &format!("column{index}")),
            Op::Parameter(position) => {
                let parameter = theory.vocabulary.parameters.get_index(position as usize);
                Tree::name(parameter.map_or("", |(name, _)| name))
            }
            Op::Noise(_) => self.about("draw", Density::Uniform, &[Expr::ZERO, Expr::ONE]),
            Op::Call(function) => self.call(node, function, operands),
            Op::Density(density) => self.builtin_over(density.name(), operands),
            Op::LogDensity(density) => self.about("log-density", density, operands),
            Op::Cdf(density) => self.about("cdf", density, operands),
            Op::Draw(density) if self.is_private_noise(operands[0]) => {
                self.about("draw", density, &operands[1..])
            }
            Op::Draw(density) => self.about("quantile", density, operands),
            Op::AtScore(density) => self.about("at-score", density, operands),
            Op::Over(quantifier) => self.quantified(quantifier, operands[0], operands[1]),
            Op::Settle => self.builtin_over("settle", operands),
            Op::Mean => self.builtin_over("expect", operands),
            // What is left of a `cond` when no test holds.
            Op::Checked(_) => self.builtin("cond", []),
        }
    }

    fn each(&mut self, exprs: &[Expr]) -> Vec<Tree> {
        exprs.iter().map(|&it| self.refer(it)).collect()
    }

    /// A call of a built-in. Where the user's own name hides it, the other letter case does not.
    pub fn builtin(&self, name: &str, items: impl IntoIterator<Item = Tree>) -> Tree {
        let fluent = self.theory.vocabulary.fluents.get(name);
        let is_hidden = self.theory.definitions.contains_key(name)
            || fluent.is_some_and(|it| !it.arguments.is_empty());
        let head = match is_hidden {
            false => name.to_owned(),
            true if name == name.to_lowercase() => name.to_uppercase(),
            true => name.to_lowercase(),
        };
        Tree::call(head, items)
    }

    fn builtin_over(&mut self, name: &str, operands: &[Expr]) -> Tree {
        let items = self.each(operands);
        self.builtin(name, items)
    }

    /// `(head DENSITY operand ...)`.
    fn about(&mut self, head: &str, density: Density, operands: &[Expr]) -> Tree {
        let items = self.each(operands);
        self.builtin(head, [Tree::word(density.name())].into_iter().chain(items))
    }

    fn is_private_noise(&self, expr: Expr) -> bool {
        self.theory.arena.is_noise(expr) && !self.words.contains_key(&expr)
    }

    fn christen(&mut self, leaf: Expr, wanted: &str) -> Tree {
        let word = Tree::name(&self.names.fresh(wanted));
        self.words.insert(leaf, word.clone());
        word
    }

    fn symbol(&self, symbol: SymbolId) -> Tree {
        let vocabulary = &self.theory.vocabulary;
        let name = spell_name(vocabulary.symbol_name(symbol));
        let is_object = vocabulary.objects.contains(&symbol);
        Tree::word(format!("{}{name}", if is_object { "" } else { "'" }))
    }

    fn call(&mut self, node: Expr, function: Function, operands: &[Expr]) -> Tree {
        use Function::*;
        let is_constant = |it: Expr| self.theory.arena.constant(it).is_some();
        match (function, operands) {
            (Mul, &[a, b]) if a == b => self.builtin_over("sqr", &[a]),
            (Less, &[a, b]) if is_constant(a) => self.builtin_over(">", &[b, a]),
            (AtMost, &[a, b]) if is_constant(a) => self.builtin_over(">=", &[b, a]),
            (If, _) => self.branches(node),
            (And | Or | Not, _) => {
                let tests = self.chain(node).into_iter().map(|it| self.test(it));
                let tests: Vec<Tree> = tests.collect();
                self.builtin(function.name(), tests)
            }
            _ => self.builtin_over(function.name(), &self.chain(node)),
        }
    }

    /// The operand that goes on with the list that `node` began, if it has no name.
    fn continuation(&self, node: Expr, position: usize) -> Option<Expr> {
        let arena = &self.theory.arena;
        let operand = unchecked(arena, arena.operands(node)[position]);
        let goes_on = self.continues(node, position, operand) && !self.words.contains_key(&operand);
        goes_on.then_some(operand)
    }

    /// The arguments of a call and of those nested at its left.
    fn chain(&self, mut node: Expr) -> Vec<Expr> {
        let arena = &self.theory.arena;
        let mut reversed = Vec::new();
        while let Some(left) = self.continuation(node, 0) {
            reversed.push(arena.operands(node)[1]);
            node = left;
        }
        reversed.extend(arena.operands(node).iter().rev());
        reversed.reverse();
        reversed
    }

    fn branches(&mut self, mut node: Expr) -> Tree {
        let arena = &self.theory.arena;
        let mut arms = Vec::new();
        let otherwise = loop {
            let operands = arena.operands(node);
            arms.push(vec![self.test(operands[0]), self.refer(operands[1])]);
            match self.continuation(node, 2) {
                Some(next) => node = next,
                None => break operands[2],
            }
        };
        if !matches!(arena.view(otherwise), (Op::Checked(_), [Expr::NAN])) {
            let otherwise = self.refer(otherwise);
            if arms.len() == 1 {
                return self.builtin("if", arms.into_iter().flatten().chain([otherwise]));
            }
            arms.push(vec![Tree::word("else"), otherwise]);
        }
        self.builtin("cond", arms.into_iter().map(Tree::List))
    }

    /// Passes may test a number, which the language does not allow.
    fn test(&mut self, expr: Expr) -> Tree {
        let tree = self.refer(expr);
        let arena = &self.theory.arena;
        let is_number = match arena.op(unchecked(arena, expr)) {
            Op::Call(function) => function.sort() == Some(Sort::Real),
            Op::Fluent(id) => self.theory.vocabulary.fluent(id).sort == Sort::Real,
            op => matches!(op, Op::Real(_)),
        };
        if !is_number {
            return tree;
        }
        self.builtin("not", [self.builtin("=", [tree, Tree::number(0.0)])])
    }

    fn quantified(&mut self, quantifier: Quantifier, variable: Expr, body: Expr) -> Tree {
        let theory = self.theory;
        let Op::Variable(id) = theory.arena.op(variable) else {
            return self.refer(body);
        };
        let declared = theory.vocabulary.variable(id);
        let hidden = self.hide_terms_over(variable);
        let name = self.names.fresh(&declared.name);
        self.words.insert(variable, Tree::name(&name));
        let inner = self.scoped(body);
        self.words.remove(&variable);
        self.names.release(&name);
        self.words.extend(hidden);

        let range = declared.range.map(|it| theory.vocabulary.type_name(it));
        let binding = Tree::list([Tree::name(&name), Tree::name(range.unwrap_or("object"))]);
        let head = match quantifier {
            Quantifier::Exists => "exists",
            Quantifier::Forall => "forall",
            Quantifier::Sum if theory.sort_of(body) == Sort::Truth => "count",
            Quantifier::Sum => "sum",
        };
        let (mut bindings, mut inner) = (vec![binding], inner);
        let is_nested = theory.arena.op(body) == Op::Over(quantifier) && head != "count";
        if let Tree::List(items) = &mut inner
            && let [Tree::Word(inner_head), Tree::List(more), rest] = &mut items[..]
            && is_nested
            && inner_head == head
        {
            bindings.append(more);
            inner = std::mem::replace(rest, Tree::List(Vec::new()));
        }
        self.builtin(head, [Tree::List(bindings), inner])
    }

    /// Takes away the names that are about an outer binding of `variable`.
    fn hide_terms_over(&mut self, variable: Expr) -> Vec<(Expr, Tree)> {
        if !self.words.contains_key(&variable) {
            return Vec::new();
        }
        let is_over = |it: &Expr| self.free.get(it).is_some_and(|it| it.contains(&variable));
        self.words.extract_if(|it, _| is_over(it)).collect()
    }
}
