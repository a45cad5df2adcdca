//! The forms of the new initial belief, with an auxiliary fluent for each shared term.

use batc_theory::{Contents, Expr, ExprMap, ExprSet, Op, Printer, Sort, Theory, Tree};
use indexmap::IndexMap;

use super::branches::{may_fail_unasked, with_draws_guarded};
use super::text::AUXILIARY_MARK;
use super::{Prior, Priors};
use crate::regress::always_evaluated;

/// In a theory with no more draws than this, each has a name.
const MOST_NAMED_DRAWS: usize = 12;
/// More factors than this get a form each.
const MOST_FACTORS: usize = 12;

struct Writer<'a> {
    theory: &'a Theory,
    printer: Printer<'a>,
    /// For each node, the name of the first fluent that depends on it.
    stems: ExprMap<&'a str>,
    forms: Vec<Tree>,
}

pub fn forms(theory: &mut Theory, priors: Priors, facts: &[Expr]) -> Vec<Tree> {
    let Priors {
        common: mut prior,
        alternatives,
    } = priors;
    prior.rewrite(|roots| with_draws_guarded(&mut theory.arena, roots));
    let theory = &*theory;
    let mut writer = Writer {
        theory,
        printer: Printer::new(theory),
        stems: stems(theory, &prior),
        forms: Vec::new(),
    };
    writer.declare(&alternatives, "prior");
    writer.constants(&prior.values);
    writer.terms(&prior);
    writer.densities(&prior, &alternatives);
    writer.facts(facts);
    writer.forms
}

/// A fluent and its value, which stay on one line.
fn pair(fluent: Tree, value: Tree) -> Tree {
    Tree::word(format!("{fluent:#} {value:#}"))
}

fn stems<'a>(theory: &'a Theory, prior: &Prior) -> ExprMap<&'a str> {
    let arena = &theory.arena;
    let owner =
        |&density: &Expr| Some((*arena.find(&[density], Contents::STATE).first()?, density));
    let values = prior.values.iter().map(|(&atom, &value)| (atom, value));
    let mut stems = ExprMap::default();
    for (atom, root) in values.chain(prior.densities.iter().filter_map(owner)) {
        if let Op::Fluent(fluent) = arena.op(atom) {
            let new = arena.children_first_where(&[root], |it| !stems.contains_key(&it));
            stems.extend(
                new.into_iter()
                    .map(|it| (it, theory.vocabulary.fluent_name(fluent))),
            );
        }
    }
    stems
}

impl Writer<'_> {
    fn name(&mut self, node: Expr, stem: &str) -> Tree {
        let name = self
            .printer
            .names
            .numbered(&format!("{stem}{AUXILIARY_MARK}"));
        self.printer.call_it(node, &name);
        Tree::name(&name)
    }

    /// Declares the auxiliaries in `roots`, which have no values.
    fn declare(&mut self, roots: &[Expr], stem: &str) {
        let arena = &self.theory.arena;
        let read = arena.find(roots, Contents::STATE).into_iter();
        let auxiliaries = read.filter(|&it| matches!(arena.op(it), Op::Auxiliary(_)));
        let names: Vec<Tree> = auxiliaries.map(|it| self.name(it, stem)).collect();
        self.forms
            .extend((!names.is_empty()).then(|| Tree::call("define-fluents", names)));
    }

    /// One form for the constant values of each fluent.
    fn constants(&mut self, values: &IndexMap<Expr, Expr>) {
        let arena = &self.theory.arena;
        let pairs: Vec<(Expr, Expr)> = values.iter().map(|(&atom, &value)| (atom, value)).collect();
        for fluent in pairs.chunk_by(|a, b| arena.op(a.0) == arena.op(b.0)) {
            let constants: Vec<_> = fluent
                .iter()
                .filter(|it| arena.constant(it.1).is_some())
                .collect();
            let default = self.default_of(fluent[0].0, &constants);
            let mut items = Vec::new();
            for &&(atom, value) in constants.iter().filter(|it| Some(it.1) != default) {
                items.push(pair(self.printer.tree(atom), self.printer.tree(value)));
            }
            if let Some(value) = default.filter(|&it| it != Expr::FALSE) {
                items.push(pair(self.pattern(fluent[0].0), self.printer.tree(value)));
            }
            self.forms
                .extend((!items.is_empty()).then(|| Tree::call("define-init", items)));
        }
    }

    /// The value that the atoms of a fluent with arguments need not be listed for.
    fn default_of(&self, atom: Expr, constants: &[&(Expr, Expr)]) -> Option<Expr> {
        let vocabulary = &self.theory.vocabulary;
        let Op::Fluent(id) = self.theory.arena.op(atom) else {
            return None;
        };
        let fluent = Some(vocabulary.fluent(id)).filter(|it| !it.arguments.is_empty())?;
        if fluent.sort == Sort::Truth {
            return Some(Expr::FALSE);
        }
        let mut counts = IndexMap::<Expr, usize>::new();
        constants
            .iter()
            .for_each(|it| *counts.entry(it.1).or_default() += 1);
        let atoms: usize = fluent
            .arguments
            .iter()
            .map(|&it| vocabulary.members(it).len())
            .product();
        let commonest = counts.into_iter().max_by_key(|it| it.1)?;
        (constants.len() == atoms && commonest.1 > 1).then_some(commonest.0)
    }

    /// The pattern that every atom of this one's fluent fits.
    fn pattern(&mut self, atom: Expr) -> Tree {
        let mut tree = self.printer.tree(atom);
        if let Tree::List(items) = &mut tree {
            items[1..].fill_with(|| Tree::name(&self.printer.names.fresh("any")));
        }
        tree
    }

    /// The other values and the shared terms, in the order in which the weights need them.
    fn terms(&mut self, prior: &Prior) {
        let arena = &self.theory.arena;
        let roots = prior.roots();
        let (nodes, certain) = (
            arena.children_first(&roots),
            always_evaluated(arena, &roots),
        );
        let mut holders = ExprMap::<Expr>::default();
        for (&atom, &value) in prior.values.iter().rev() {
            holders.extend(
                (!arena.operands(value).is_empty() && !arena.is_state(value))
                    .then_some((value, atom)),
            );
        }
        let mut inlined = may_fail_unasked(arena, &nodes, &certain);
        // A density must read its own fluent directly, and not through another.
        let factors = [&prior.densities[..], &prior.weights].concat();
        let reads_state = |it: Expr| arena.contains(it, Contents::STATE) && !arena.is_draw(it);
        inlined.extend(arena.children_first_where(&factors, reads_state));
        holders.retain(|node, _| !inlined.contains(node));
        let shared = self.named_terms(&roots, &nodes, &certain, &inlined);

        for node in nodes
            .into_iter()
            .filter(|it| shared.contains(it) || holders.contains_key(it))
        {
            let value = self.printer.definition(node);
            let (head, name) = if let Some(&atom) = holders.get(&node) {
                let name = self.printer.tree(atom);
                self.printer.write_as(node, name.clone());
                ("define-init", name)
            } else {
                let head = if inlined.contains(&node) {
                    "define"
                } else {
                    "define-fluent"
                };
                (
                    head,
                    self.name(node, self.stems.get(&node).unwrap_or(&"past")),
                )
            };
            self.forms.push(Tree::call(head, [name, value]));
        }
        for (&atom, &value) in &prior.values {
            if arena.constant(value).is_none() && holders.get(&value) != Some(&atom) {
                let pair = [atom, value].map(|it| self.printer.tree(it));
                self.forms.push(Tree::call("define-init", pair));
            }
        }
    }

    /// Which of `nodes`, all that lie under `roots`, get a name.
    fn named_terms(
        &self,
        roots: &[Expr],
        nodes: &[Expr],
        certain: &ExprSet,
        inlined: &ExprSet,
    ) -> ExprSet {
        let arena = &self.theory.arena;
        let is_draw = |it: &Expr| arena.is_draw(*it);
        let mut named: ExprSet = self.printer.shared_terms(roots).into_iter().collect();
        let draws: Vec<Expr> = nodes.iter().copied().filter(is_draw).collect();
        if draws.len() <= MOST_NAMED_DRAWS {
            named.extend(draws.iter().filter(|it| certain.contains(*it)));
        }
        // A definition is evaluated at each use, so it must not hold a draw.
        let defined: Vec<Expr> = named.intersection(inlined).copied().collect();
        named.extend(arena.children_first(&defined).into_iter().filter(is_draw));
        named
    }

    fn densities(&mut self, prior: &Prior, alternatives: &[Expr]) {
        let factors = prior
            .densities
            .iter()
            .chain(&prior.weights)
            .filter(|&&it| it != Expr::ONE);
        let mut bodies: Vec<Tree> = factors.map(|&it| self.printer.tree(it)).collect();
        if (2..=MOST_FACTORS).contains(&bodies.len()) {
            bodies = vec![Tree::call("*", bodies)];
        }
        if !alternatives.is_empty() {
            bodies.insert(
                0,
                Tree::call(
                    "one-of",
                    alternatives.iter().map(|&it| self.printer.tree(it)),
                ),
            );
        }
        self.forms.extend(
            bodies
                .into_iter()
                .map(|it| Tree::call("define-ini-p-expr", [it])),
        );
    }

    fn facts(&mut self, facts: &[Expr]) {
        if !facts.is_empty() {
            self.declare(facts, "was");
            let facts = facts.iter().map(|&it| self.printer.tree(it));
            self.forms.push(Tree::call("define-facts", facts));
        }
    }
}
