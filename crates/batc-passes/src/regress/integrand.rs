//! The regressed integrand as arithmetic on a vector, for an outside integrator.

use batc_syntax::Diagnostic;
use batc_theory::{Cell, Expr, ExprMap, Op, Tape, Theory, expand_densities};

use super::chain::Chain;
use super::effects::{Relevant, Treatment};
use super::unknowns::{Origin, Unknown};

/// The two integrands of a belief, over [`Cell::Scalar`]s.
#[derive(Clone, Debug)]
pub struct Integrand {
    /// The fluents as declared, the unobserved arguments in plan order, and then any draws.
    pub dimensions: Vec<Dimension>,
    pub numerator: Expr,
    pub denominator: Expr,
}

/// One coordinate of an [`Integrand`].
#[derive(Clone, Debug)]
pub struct Dimension {
    pub meaning: String,
    /// "integrated", "summed", or "not read".
    pub role: &'static str,
}

impl Integrand {
    pub fn of_belief(theory: &mut Theory, tape: &Tape, query: Expr) -> Result<Self, Diagnostic> {
        if theory.prior_count() > 1 {
            return Err(
                Diagnostic::new("under `one-of` there is no single integrand")
                    .hint("compile each prior on its own"),
            );
        }
        let query = super::plain_ground(theory, query)?;
        let relevant = Relevant::to(theory, tape, query, Treatment::Integrate)?;
        let mut atoms = Vec::new();
        for fluent in theory.fluent_ids() {
            atoms.extend(theory.atoms(fluent)?);
        }
        let mut wanted = relevant.initially.clone();
        for &atom in &atoms {
            wanted.extend(theory.initial_value(atom)?.map(|_| atom));
        }
        let mut chain = Chain::from_prior(theory, 0, &wanted)?;
        let holds = chain.run(theory, tape, &relevant);

        let unknowns: ExprMap<Unknown> =
            chain.unknowns.iter().map(|it| (it.variable, *it)).collect();
        let of_origin = |origin| {
            let chosen = chain.unknowns.iter().filter(move |it| it.origin == origin);
            chosen.map(|it| it.variable)
        };
        let later = of_origin(Origin::Argument).chain(of_origin(Origin::Draw));
        let mut arguments = unobserved_arguments(theory, tape).into_iter();
        let (mut cells, mut dimensions) = (ExprMap::default(), Vec::new());
        for (index, variable) in atoms.into_iter().chain(later).enumerate() {
            let unknown = unknowns.get(&variable);
            let meaning = match unknown.map_or(Origin::Fluent, |it| it.origin) {
                Origin::Fluent => format!("{} at the start", theory.spell(variable)),
                Origin::Argument => arguments.next().unwrap_or_default(),
                Origin::Draw => "a draw".to_owned(),
            };
            let role = unknown.map_or("not read", |it| it.role());
            dimensions.push(Dimension { meaning, role });
            cells.insert(
                variable,
                theory.arena.leaf(Op::Cell(Cell::Scalar(index as u32))),
            );
        }

        // Outside the support a later factor may be NaN, so a zero ends the product.
        let arena = &mut theory.arena;
        let denominator = chain.factors.iter().fold(Expr::ONE, |product, &factor| {
            let is_zero = arena.call(batc_theory::Function::Equal, &[product, Expr::ZERO]);
            let longer = arena.product([product, factor]);
            arena.select(is_zero, Expr::ZERO, longer)
        });
        let numerator = arena.select(holds, denominator, Expr::ZERO);
        let roots = arena.substitute(&[numerator, denominator], &cells);
        let roots = expand_densities(arena, &roots);
        Ok(Self {
            dimensions,
            numerator: roots[0],
            denominator: roots[1],
        })
    }
}

impl Unknown {
    fn role(self) -> &'static str {
        if self.is_summed {
            "summed"
        } else {
            "integrated"
        }
    }
}

fn unobserved_arguments(theory: &Theory, tape: &Tape) -> Vec<String> {
    let mut meanings = Vec::new();
    for (index, &shape) in tape.shapes.iter().enumerate() {
        let call = &theory.shape(shape).call;
        let action = theory.action_name(call.action);
        for position in theory.unobserved(call) {
            let argument = theory.spell(call.arguments[position]);
            meanings.push(format!("{argument} of action {}, {action}", index + 1));
        }
    }
    meanings
}
