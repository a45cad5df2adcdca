//! A long plan's regression, written an action at a time as one `let*`.
//!
//! Each action binds the names of the fluents that it changes again, and of the weight so far.

use std::io::{self, Write};

use batc_theory::{Binding, Contents, Expr, Op, Printer, Sort, Tape, Theory, Tree};
use indexmap::IndexMap;

use super::chain::Chain;
use super::effects::{Effect, Relevant};
use super::stencil::{Gap, Gaps, Stencil};
use super::unknowns::{Origin, STEM, Unknown};

/// Text is handed on in pieces of about this many bytes.
const BUFFER: usize = 1 << 16;
const BINDING_LINE: &str = "\n   ";

pub struct Stream {
    opening: Piece,
    actions: Vec<Piece>,
    closing: Piece,
    sequence: Vec<u32>,
    /// The last expression of the `let*`.
    body: Stencil,
    is_integral: bool,
}

/// The text of the prior, of one effect or of the goal.
#[derive(Default)]
struct Piece {
    numbers: usize,
    /// How many numbered unknowns it has.
    unknowns: usize,
    integrated: Stencil,
    summed: Stencil,
    has_sums: bool,
    bindings: Stencil,
}

/// Turns effects into stencils.
struct Cutter<'a> {
    printer: Printer<'a>,
    stem: String,
    weight: Tree,
    gaps: Gaps,
}

impl Stream {
    /// With `prior`, the integral of the goal; without, the goal itself.
    pub fn new(
        theory: &mut Theory,
        tape: &Tape,
        relevant: &Relevant,
        prior: Option<Chain>,
    ) -> Self {
        let mut sorts = vec![Vec::new(); relevant.effects.len()];
        let mut is_known = vec![false; relevant.effects.len()];
        for (&shape, &position) in tape.shapes.iter().zip(&relevant.sequence) {
            if !std::mem::replace(&mut is_known[position as usize], true) {
                sorts[position as usize].clone_from(&theory.shape(shape).sorts);
            }
        }
        let is_integral = prior.is_some();
        let prior = prior.unwrap_or_default();
        let start = starting_values(theory, relevant, &prior);
        let density = theory.arena.product(prior.factors);
        let theory = &*theory;

        let mut cutter = Cutter::new(theory);
        let opening = cutter.opening(
            theory,
            &prior.unknowns,
            is_integral.then_some(density),
            &start,
        );
        for update in relevant.effects.iter().flat_map(|it| &it.updates) {
            cutter.holder(theory, update.target);
        }
        let effects = relevant.effects.iter().zip(&sorts);
        let actions = effects
            .map(|(it, sorts)| cutter.action(theory, it, sorts))
            .collect();
        let (closing, body) = cutter.closing(&relevant.goal, is_integral);
        Self {
            opening,
            actions,
            closing,
            sequence: relevant.sequence.clone(),
            body,
            is_integral,
        }
    }

    pub fn write(&self, tape: &Tape, output: &mut dyn Write) -> io::Result<()> {
        let mut open_lists = 1;
        if self.is_integral {
            output.write_all(b"(INTEGRATE (")?;
            self.write_each(tape, |it| &it.integrated, output)?;
            output.write_all(b")\n  ")?;
            open_lists += 1;
        }
        if self.is_integral && self.all_pieces().any(|it| it.has_sums) {
            output.write_all(b"(SUM (")?;
            self.write_each(tape, |it| &it.summed, output)?;
            output.write_all(b")\n  ")?;
            open_lists += 1;
        }
        output.write_all(b"(let* (")?;
        let unknowns = self.write_each(tape, |it| &it.bindings, output)?;
        let mut text = String::from(")\n  ");
        self.body
            .stamp(&[], unknowns - self.closing.unknowns, &mut text);
        write!(output, "{text}{}", ")".repeat(open_lists))
    }

    fn all_pieces(&self) -> impl Iterator<Item = &Piece> {
        self.actions.iter().chain([&self.opening, &self.closing])
    }

    /// Stamps one part of each piece in turn, and counts the unknowns.
    fn write_each(
        &self,
        tape: &Tape,
        part: impl Fn(&Piece) -> &Stencil,
        output: &mut dyn Write,
    ) -> io::Result<usize> {
        let actions = self.sequence.iter().map(|&it| &self.actions[it as usize]);
        let (mut text, mut rest, mut unknowns) = (String::new(), tape.arguments.as_slice(), 0);
        for piece in [&self.opening]
            .into_iter()
            .chain(actions)
            .chain([&self.closing])
        {
            let (numbers, later) = rest.split_at(piece.numbers);
            part(piece).stamp(numbers, unknowns, &mut text);
            (rest, unknowns) = (later, unknowns + piece.unknowns);
            if text.len() >= BUFFER {
                output.write_all(text.as_bytes())?;
                text.clear();
            }
        }
        output.write_all(text.as_bytes())?;
        Ok(unknowns)
    }
}

/// What to bind at the start: the prior's values, and the atoms that need a plain name.
fn starting_values(theory: &Theory, relevant: &Relevant, prior: &Chain) -> IndexMap<Expr, Expr> {
    let has_arguments = |it: &Expr| !theory.arena.operands(*it).is_empty();
    let read = relevant.initially.iter().copied();
    let read = read.filter(|it| has_arguments(it) || prior.state.contains_key(it));
    read.map(|it| (it, *prior.state.get(&it).unwrap_or(&it)))
        .collect()
}

impl<'a> Cutter<'a> {
    fn new(theory: &'a Theory) -> Self {
        let mut printer = Printer::new(theory);
        Self {
            stem: printer.names.stem(STEM),
            weight: Tree::name(&printer.names.fresh("w")),
            printer,
            gaps: Gaps::default(),
        }
    }

    /// Makes `expr` print as a word that a stencil leaves open.
    fn leave_open(&mut self, expr: Expr, stem: String, gap: Gap) {
        let word = self.printer.names.numbered("$gap");
        self.printer.call_it(expr, &word);
        self.gaps.insert(word, (stem, gap));
    }

    /// A piece that lists these unknowns.
    fn declare(&mut self, unknowns: &[Unknown]) -> Piece {
        let mut piece = Piece::default();
        for unknown in unknowns {
            if unknown.origin != Origin::Fluent {
                self.leave_open(
                    unknown.variable,
                    self.stem.clone(),
                    Gap::Unknown(piece.unknowns),
                );
                piece.unknowns += 1;
            }
            piece.has_sums |= unknown.is_summed;
            let list = match unknown.is_summed {
                true => &mut piece.summed,
                false => &mut piece.integrated,
            };
            list.push_tree(&self.printer.tree(unknown.variable), &self.gaps);
            list.push_text(" ");
        }
        piece
    }

    fn bind(&self, piece: &mut Piece, bindings: impl IntoIterator<Item = Binding>) {
        for Binding { name, value } in bindings {
            piece.bindings.push_text(BINDING_LINE);
            piece
                .bindings
                .push_tree(&Tree::list([name, value]), &self.gaps);
        }
    }

    /// The name that holds a state variable's present value.
    fn holder(&mut self, theory: &Theory, atom: Expr) -> Tree {
        if let Tree::List(_) = self.printer.tree(atom) {
            let spelt = theory.spell(atom).replace(['(', ')', '|'], "");
            let name = self.printer.names.fresh(&spelt.replace(' ', "-"));
            self.printer.call_it(atom, &name);
        }
        self.printer.tree(atom)
    }

    fn opening(
        &mut self,
        theory: &Theory,
        unknowns: &[Unknown],
        density: Option<Expr>,
        start: &IndexMap<Expr, Expr>,
    ) -> Piece {
        let mut piece = self.declare(unknowns);
        let roots: Vec<Expr> = start.values().copied().chain(density).collect();
        let shared = self.printer.shared(&roots);
        let mut names: Vec<Tree> = start.keys().map(|&it| self.holder(theory, it)).collect();
        names.push(self.weight.clone());
        self.bind(&mut piece, shared.bindings);
        self.bind(&mut piece, pairs(names, shared.values));
        piece
    }

    fn action(&mut self, theory: &Theory, effect: &Effect, sorts: &[Sort]) -> Piece {
        let mut piece = self.declare(&effect.unknowns);
        piece.numbers = sorts.len();
        let roots = effect.roots();
        for argument in theory.arena.find(&roots, Contents::ARGUMENT) {
            if let Op::Argument(position) = theory.arena.op(argument) {
                let gap = match sorts[position as usize] {
                    Sort::Truth => Gap::Truth(position as usize),
                    _ => Gap::Number(position as usize),
                };
                self.leave_open(argument, String::new(), gap);
            }
        }
        let mut shared = self.printer.shared(&roots);
        self.bind(&mut piece, shared.bindings);
        let mut factors = shared.values.split_off(effect.updates.len());
        factors.retain(|it| *it != Tree::number(1.0));
        if !factors.is_empty() {
            let value = Tree::call("*", [self.weight.clone()].into_iter().chain(factors));
            self.bind(&mut piece, pairs([self.weight.clone()], [value]));
        }
        let mut values = shared.values;
        if reads_what_it_has_set(theory, effect) {
            let waiting = values.iter().map(|_| self.printer.names.numbered("next"));
            let waiting: Vec<Tree> = waiting.map(Tree::Word).collect();
            self.bind(&mut piece, pairs(waiting.clone(), values));
            values = waiting;
        }
        let holders = effect
            .updates
            .iter()
            .map(|it| self.holder(theory, it.target));
        let holders: Vec<Tree> = holders.collect();
        self.bind(&mut piece, pairs(holders, values));
        piece
    }

    fn closing(&mut self, goal: &Effect, is_weighed: bool) -> (Piece, Stencil) {
        let mut piece = self.declare(&goal.unknowns);
        let mut shared = self.printer.shared(&goal.factors);
        self.bind(&mut piece, shared.bindings);
        if is_weighed {
            shared.values.retain(|it| *it != Tree::number(1.0));
            shared.values.insert(0, self.weight.clone());
        }
        let mut body = Stencil::default();
        match &shared.values[..] {
            [only] => body.push_tree(only, &self.gaps),
            _ => body.push_tree(&Tree::call("*", shared.values), &self.gaps),
        }
        (piece, body)
    }
}

fn pairs(
    names: impl IntoIterator<Item = Tree>,
    values: impl IntoIterator<Item = Tree>,
) -> impl Iterator<Item = Binding> {
    let pairs = names.into_iter().zip(values);
    pairs.map(|(name, value)| Binding { name, value })
}

/// Whether binding the updates in turn would differ from making them all at once.
fn reads_what_it_has_set(theory: &Theory, effect: &Effect) -> bool {
    let mut set = batc_theory::ExprSet::default();
    effect.updates.iter().any(|update| {
        let read = theory.arena.find(&[update.value], Contents::STATE);
        let is_stale = read.iter().any(|it| set.contains(it));
        set.insert(update.target);
        is_stale
    })
}
