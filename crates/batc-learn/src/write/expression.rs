//! Tests, trees and leaves as expressions.

use batc_syntax::spell_number;

use super::spelling::{self, Spelling};
use crate::column::{Code, FALSE, TRUE};
use crate::condition::{Atom, Literal, Quantity, Term, Test};
use crate::effects::{Body, Effect};
use crate::numeric::{Formula, Movement};
use crate::tree::{Leaf, Outcome, Outcomes, Tree};
use crate::vocabulary::Sort;

const YES: &str = "#t";
const NO: &str = "#f";

#[derive(Clone, Copy)]
pub enum Join {
    And,
    Or,
}

/// The value that nature picked for a fluent that others go by.
#[derive(Clone)]
pub(super) struct Pick {
    pub leader: Atom,
    pub value: Code,
}

/// A test and the value that it leads to, or with no test, what is left.
pub(super) struct Arm {
    pub test: Option<String>,
    pub value: String,
    pub support: usize,
}

/// What the terms in an expression stand for.
pub(super) struct Context<'a> {
    pub spelling: &'a Spelling<'a>,
    /// The variable for each of the action's arguments.
    pub arguments: Vec<String>,
    pub picks: &'a [Pick],
}

impl<'a> Context<'a> {
    pub fn plain(spelling: &'a Spelling) -> Context<'a> {
        Context {
            spelling,
            arguments: Vec::new(),
            picks: &[],
        }
    }

    pub fn term(&self, term: Term) -> String {
        match term {
            Term::Argument(position) => self.arguments[position].clone(),
            Term::Own(position) => self.spelling.own(position),
            Term::Constant(code) => self.spelling.value(code),
        }
    }

    pub fn atom(&self, atom: &Atom) -> String {
        let name = &self.spelling.vocabulary.predicates[atom.predicate].name;
        spelling::atom(
            name,
            atom.terms.iter().map(|&term| self.term(term)).collect(),
        )
    }

    /// `quantity`, or the constant that nature's pick makes of it.
    fn settled(&self, quantity: &Quantity) -> Quantity {
        let pick = self
            .picks
            .iter()
            .find(|pick| matches!(quantity, Quantity::After(atom) if *atom == pick.leader));
        pick.map_or_else(|| quantity.clone(), |pick| Quantity::constant(pick.value))
    }

    fn quantity(&self, quantity: &Quantity) -> String {
        match quantity {
            Quantity::Term(term) => self.term(*term),
            Quantity::Real(position) => self.arguments[*position].clone(),
            Quantity::Before(atom) | Quantity::After(atom) => self.atom(atom),
        }
    }

    fn literal(&self, test: &Test, holds: bool) -> String {
        let affirm = |text: String, holds: bool| {
            if holds {
                text
            } else {
                self.spelling.call("not", [text])
            }
        };
        let constant = |quantity: &Quantity| match quantity {
            Quantity::Term(Term::Constant(code)) => Some(*code),
            _ => None,
        };
        let (left, right) = match test {
            Test::Same(left, right) => (self.settled(left), self.settled(right)),
            Test::Below(quantity, limit) => {
                return self.spelling.call(
                    if holds { "<" } else { ">=" },
                    [self.quantity(quantity), spell_number(*limit)],
                );
            }
        };
        match (constant(&left), constant(&right)) {
            (Some(left), Some(right)) => if (left == right) == holds { YES } else { NO }.to_owned(),
            (_, Some(code @ (FALSE | TRUE))) => {
                affirm(self.quantity(&left), holds == (code == TRUE))
            }
            (Some(code @ (FALSE | TRUE)), _) => {
                affirm(self.quantity(&right), holds == (code == TRUE))
            }
            _ => affirm(
                self.spelling
                    .call("=", [self.quantity(&left), self.quantity(&right)]),
                holds,
            ),
        }
    }

    /// The conjunction of `parts`, or if not `all`, their disjunction.
    pub fn join(&self, join: Join, parts: impl Iterator<Item = String>) -> String {
        let (operator, neutral, decisive) = match join {
            Join::And => ("and", YES, NO),
            Join::Or => ("or", NO, YES),
        };
        let parts: Vec<String> = parts.filter(|part| part != neutral).collect();
        match &parts[..] {
            _ if parts.iter().any(|part| part == decisive) => decisive.to_owned(),
            [] => neutral.to_owned(),
            [only] => only.clone(),
            _ => self.spelling.call(operator, parts),
        }
    }

    /// That all of `literals` hold, or that not all do.
    fn all_of(&self, literals: &[Literal], holds: bool) -> String {
        self.join(
            if holds { Join::And } else { Join::Or },
            literals
                .iter()
                .map(|literal| self.literal(&literal.test, literal.holds == holds)),
        )
    }

    /// That one of `conjunctions` holds, or that none does.
    pub fn any_of(&self, conjunctions: &[Vec<Literal>], holds: bool) -> String {
        self.join(
            if holds { Join::Or } else { Join::And },
            conjunctions
                .iter()
                .map(|conjunction| self.all_of(conjunction, holds)),
        )
    }

    /// The next value under `effect`, case by case.
    pub fn effect(&self, effect: &Effect) -> Vec<Arm> {
        let own = &effect.slot.0;
        let pick = self.picks.iter().find(|pick| pick.leader == *own);
        match (&effect.body, pick) {
            (Body::Discrete(tree), Some(pick)) => vec![Arm {
                test: None,
                value: self.spelling.value(pick.value),
                support: tree.support(),
            }],
            (Body::Discrete(tree), None) => self.arms(tree, &|leaf| self.outcomes(leaf, own)),
            (Body::Numeric(tree), _) => self.arms(tree, &|leaf| self.movement(leaf, own)),
        }
    }

    /// The probability that `tree` gives its fluent the picked value.
    pub fn chance_of(&self, tree: &Tree<Outcomes>, pick: &Pick) -> String {
        let of_leaf = |leaf: &Outcomes| {
            let given = |was_picked: bool| {
                let gives = |outcome: &Outcome| match outcome {
                    Outcome::Keep => was_picked,
                    Outcome::Flip => !was_picked,
                    _ => *outcome == Outcome::Set(pick.value),
                };
                let chances = leaf
                    .weighted()
                    .into_iter()
                    .filter(|(outcome, _)| gives(outcome));
                spell_number(chances.fold(0.0, |sum, (_, chance)| sum + chance))
            };
            let was_picked = Test::Same(
                Quantity::Before(pick.leader.clone()),
                Quantity::constant(pick.value),
            );
            self.choice(&self.literal(&was_picked, true), given(true), given(false))
        };
        self.inline(self.arms(tree, &of_leaf))
    }

    fn arms<L: Leaf>(&self, mut tree: &Tree<L>, of_leaf: &impl Fn(&L) -> String) -> Vec<Arm> {
        let mut arms = Vec::new();
        loop {
            match tree {
                Tree::Leaf { leaf, support } => {
                    arms.push(Arm {
                        test: None,
                        value: of_leaf(leaf),
                        support: *support,
                    });
                    return arms;
                }
                Tree::Branch {
                    test,
                    then,
                    otherwise,
                } => {
                    // The side with more to say goes last, where it continues the list.
                    let (mut first, mut rest, mut holds) = (then, otherwise, true);
                    if then.leaves().len() > otherwise.leaves().len() {
                        (first, rest, holds) = (otherwise, then, false);
                    }
                    tree = match self.all_of(test, holds) {
                        text if text == YES => first,
                        text if text == NO => rest,
                        text => {
                            arms.push(Arm {
                                test: Some(text),
                                value: self.inline(self.arms(first, of_leaf)),
                                support: first.support(),
                            });
                            rest
                        }
                    };
                }
            }
        }
    }

    /// `arms` as one expression, with `gap` between those of a `cond`.
    pub fn conditional(&self, arms: &[Arm], gap: &str) -> String {
        match arms {
            [only] => only.value.clone(),
            [
                Arm {
                    test: Some(test),
                    value,
                    ..
                },
                last,
            ] => self.choice(test, value.clone(), last.value.clone()),
            _ => {
                let arm = |arm: &Arm| {
                    format!(
                        "({} {})",
                        arm.test
                            .clone()
                            .unwrap_or_else(|| self.spelling.builtin("else")),
                        arm.value
                    )
                };
                self.spelling
                    .call("cond", [arms.iter().map(arm).collect::<Vec<_>>().join(gap)])
            }
        }
    }

    pub fn inline(&self, arms: Vec<Arm>) -> String {
        self.conditional(&arms, " ")
    }

    fn choice(&self, test: &str, then: String, otherwise: String) -> String {
        let denial = format!("({} ", self.spelling.builtin("not"));
        match (
            then.as_str(),
            otherwise.as_str(),
            test.strip_prefix(&denial)
                .and_then(|rest| rest.strip_suffix(')')),
        ) {
            _ if then == otherwise => then,
            (_, _, Some(denied)) => self.choice(denied, otherwise, then),
            (YES, NO, _) => test.to_owned(),
            (NO, YES, _) => self.spelling.call("not", [test]),
            _ => self.spelling.call("if", [test, &then, &otherwise]),
        }
    }

    fn outcomes(&self, outcomes: &Outcomes, own: &Atom) -> String {
        let outcome = |outcome: &Outcome| match outcome {
            Outcome::Keep => self.atom(own),
            Outcome::Flip => self.spelling.call("not", [self.atom(own)]),
            Outcome::Set(code) => self.spelling.value(*code),
            Outcome::Copy(source) => self.quantity(source),
        };
        match outcomes {
            Outcomes::Certain(certain) => outcome(certain),
            Outcomes::Sometimes(change, chance) => {
                self.choice(&self.coin(*chance), outcome(change), self.atom(own))
            }
            Outcomes::Drawn(values)
                if self.spelling.vocabulary.predicates[own.predicate].sort == Sort::Truth =>
            {
                self.coin(
                    values
                        .iter()
                        .find(|(code, _)| *code == TRUE)
                        .map_or(0.0, |(_, chance)| *chance),
                )
            }
            Outcomes::Drawn(values) => {
                let pairs = values
                    .iter()
                    .flat_map(|&(code, chance)| [self.spelling.value(code), spell_number(chance)]);
                self.draw("DISCRETE", pairs)
            }
        }
    }

    fn coin(&self, chance: f64) -> String {
        self.draw("BINARY", [spell_number(chance)])
    }

    fn draw(&self, density: &str, parameters: impl IntoIterator<Item = String>) -> String {
        self.spelling.call(
            "draw",
            [self.spelling.builtin(density)]
                .into_iter()
                .chain(parameters),
        )
    }

    fn movement(&self, movement: &Movement, own: &Atom) -> String {
        match movement {
            Movement::Stay => self.atom(own),
            Movement::By(formula, 1.0) => self.formula(formula),
            Movement::By(formula, chance) => {
                self.choice(&self.coin(*chance), self.formula(formula), self.atom(own))
            }
        }
    }

    fn formula(&self, formula: &Formula) -> String {
        let term = |(quantity, slope): &(Quantity, f64)| match *slope {
            1.0 => self.quantity(quantity),
            -1.0 => self.spelling.call("-", [self.quantity(quantity)]),
            slope => self
                .spelling
                .call("*", [spell_number(slope), self.quantity(quantity)]),
        };
        let mut parts: Vec<String> = formula.terms.iter().map(term).collect();
        parts.extend((formula.intercept != 0.0).then(|| spell_number(formula.intercept)));
        parts.extend(
            (formula.sd > 0.0)
                .then(|| self.draw("NORMAL", ["0".to_owned(), spell_number(formula.sd)])),
        );
        let mut text = match &parts[..] {
            [] => "0".to_owned(),
            [only] => only.clone(),
            _ => self.spelling.call("+", parts),
        };
        for (operator, bound) in [("max", formula.clamp.low), ("min", formula.clamp.high)] {
            if bound.is_finite() {
                text = self.spelling.call(operator, [spell_number(bound), text]);
            }
        }
        text
    }
}
