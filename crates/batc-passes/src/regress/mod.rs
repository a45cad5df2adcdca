//! Regression: a question about the end of a plan, as one about the initial state.
//!
//! Relevance is regressed backwards along the tape, which cuts each action down to the effects
//! that matter. What is left is chained from the front, so that the work is linear in the plan:
//! in the arena where the whole term is wanted, and straight into text where the plan is long.

mod chain;
mod effects;
mod integrand;
mod stencil;
mod stream;
mod unknowns;

use std::io::{self, Write};

use batc_syntax::Diagnostic;
use batc_theory::{Contents, Expr, Op, Printer, Tape, Theory, Tree, guard};

pub use integrand::{Dimension, Integrand};
pub(crate) use unknowns::always_evaluated;

use chain::Chain;
use effects::{Relevant, Treatment};
use stream::Stream;

/// A longer plan is written an action at a time, and no term for the whole is built.
const LONGEST_CHAINED: usize = 500;
/// Quantifiers are kept while regression adds no more nodes than this.
const MOST_LIFTED_NODES: usize = 2_000;

/// A regressed belief or formula, ready to be written.
pub struct Regression(Text);

enum Text {
    Whole(Tree),
    /// `(head item ...)`, with each item on a line of its own.
    Call(&'static str, Vec<Text>),
    Stream(Box<Stream>),
}

impl Regression {
    /// The belief in `query` after `tape`, as a quotient of integrals over the initial state
    /// and all that was not observed.
    pub fn of_belief(theory: &mut Theory, tape: &Tape, query: Expr) -> Result<Self, Diagnostic> {
        let query = plain_ground(theory, query)?;
        let indicator = theory.arena.select(query, Expr::ONE, Expr::ZERO);
        let numerator = Relevant::to(theory, tape, indicator, Treatment::Integrate)?;
        let denominator = Relevant::to(theory, tape, Expr::ONE, Treatment::Integrate)?;
        let mut quotients = Vec::new();
        for prior in 0..theory.prior_count() {
            let above = integral(theory, tape, &numerator, prior)?;
            let below = integral(theory, tape, &denominator, prior)?;
            quotients.push(Text::Call("/", vec![above, below]));
        }
        Ok(Self(match quotients.len() {
            1 => quotients.remove(0),
            _ => Text::Call("one-of", quotients),
        }))
    }

    /// What `formula` after `tape` is in terms of the initial state. Noise stays a `draw`.
    pub fn of_formula(theory: &mut Theory, tape: &Tape, formula: Expr) -> Result<Self, Diagnostic> {
        if let Some(lifted) = with_quantifiers(theory, tape, formula) {
            return Ok(Self(Text::Whole(Printer::new(theory).tree(lifted))));
        }
        let formula = plain_ground(theory, formula)?;
        let relevant = Relevant::to(theory, tape, formula, Treatment::Draw)?;
        if tape.len() > LONGEST_CHAINED {
            let stream = Stream::new(theory, tape, &relevant, None);
            return Ok(Self(Text::Stream(Box::new(stream))));
        }
        let mut chain = Chain::default();
        let regressed = chain.run(theory, tape, &relevant);
        let tree = unknowns::printer(theory, &chain.unknowns).tree(regressed);
        Ok(Self(Text::Whole(tree)))
    }

    /// Writes the text and a line end. `tape` is the one that was regressed.
    pub fn write(&self, tape: &Tape, output: &mut dyn Write) -> io::Result<()> {
        self.0.write(tape, "\n", output)?;
        output.write_all(b"\n")
    }
}

impl Text {
    fn write(&self, tape: &Tape, new_line: &str, output: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Whole(tree) => write!(output, "{}", tree.to_string().replace('\n', new_line)),
            Self::Stream(stream) => stream.write(tape, output),
            Self::Call(head, items) => {
                let indented = format!("{new_line}  ");
                write!(output, "({head}")?;
                for item in items {
                    output.write_all(indented.as_bytes())?;
                    item.write(tape, &indented, output)?;
                }
                output.write_all(b")")
            }
        }
    }
}

fn plain_ground(theory: &mut Theory, expr: Expr) -> Result<Expr, Diagnostic> {
    let ground = theory.ground(expr)?;
    Ok(guard(&mut theory.arena, &[ground]).values[0])
}

fn integral(
    theory: &mut Theory,
    tape: &Tape,
    relevant: &Relevant,
    prior: usize,
) -> Result<Text, Diagnostic> {
    let mut chain = Chain::from_prior(theory, prior, &relevant.initially)?;
    if tape.len() > LONGEST_CHAINED {
        let stream = Stream::new(theory, tape, relevant, Some(chain));
        return Ok(Text::Stream(Box::new(stream)));
    }
    let indicator = chain.run(theory, tape, relevant);
    chain.factors.push(indicator);
    let product = theory.arena.product(chain.factors);
    let mut printer = unknowns::printer(theory, &chain.unknowns);
    let mut tree = printer.tree(product);
    for (head, is_summed) in [("SUM", true), ("INTEGRATE", false)] {
        let bound = chain.unknowns.iter().filter(|it| it.is_summed == is_summed);
        let names: Vec<Tree> = bound.map(|it| printer.tree(it.variable)).collect();
        if !names.is_empty() {
            tree = Tree::call(head, [Tree::List(names), tree]);
        }
    }
    Ok(Text::Whole(tree))
}

/// Regression that names no objects, where the actions are plain and the result stays small.
fn with_quantifiers(theory: &mut Theory, tape: &Tape, formula: Expr) -> Option<Expr> {
    let nodes = theory.arena.children_first(&[formula]);
    let is_quantifier = |&it: &Expr| matches!(theory.arena.op(it), Op::Over(_));
    if !nodes.iter().any(is_quantifier) || !theory.rules.is_empty() || tape.len() > LONGEST_CHAINED
    {
        return None;
    }
    let limit = theory.arena.node_count() + MOST_LIFTED_NODES;
    let entries: Vec<_> = tape.entries(theory).collect();
    entries.into_iter().try_rfold(formula, |formula, entry| {
        let call = theory.replay(entry);
        let action = theory.action(call.action);
        let values = action.effects.iter().map(|it| it.value);
        let mut parts = values.chain(call.arguments.iter().copied());
        let is_plain = action.outcomes.is_empty()
            && action.outcome_of.is_empty()
            && theory.unobserved(&call).is_empty()
            && !parts.any(|it| theory.arena.contains(it, Contents::NOISE));
        let regressed = is_plain.then(|| theory.regress_through(&[formula], &call)[0]);
        regressed.filter(|_| theory.arena.node_count() < limit)
    })
}
