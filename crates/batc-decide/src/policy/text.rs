//! Decision trees as procedures.

use batc_syntax::spell_number;
use batc_theory::{Expr, Names, Sort, Theory};

use super::Deed;
use super::tree::{Examples, Relation, Test, Tree};
use crate::Outlook;
use crate::program::Ending;

pub fn write(
    theory: &mut Theory,
    fluents: &[Expr],
    examples: &[Examples],
    deeds: &[Deed],
    outlook: Outlook,
    value: f64,
) -> String {
    let mut names = Names::new(theory);
    for name in theory.actions.keys().chain(theory.procedures.keys()) {
        names.fresh(name);
    }
    let clock = outlook.horizon.map(|_| names.fresh("steps-left"));
    let mut sorts: Vec<Sort> = fluents.iter().map(|&it| theory.sort_of(it)).collect();
    sorts.push(Sort::Real);
    let does_nothing = |tree: &Tree| {
        tree.arms.is_empty() && deeds[tree.otherwise as usize] == Deed::End(Ending::Finished)
    };
    let trees: Vec<Option<Tree>> = examples
        .iter()
        .map(|it| it.tree(&sorts).filter(|it| !does_nothing(it)))
        .collect();
    let name = |(mode, tree): (usize, &Option<Tree>)| match mode {
        0 if clock.is_none() => tree.as_ref().map(|_| "policy".to_owned()),
        _ => tree.as_ref().map(|_| names.numbered("policy-")),
    };
    let mut page = Page {
        features: fluents
            .iter()
            .map(|&it| theory.spell(it))
            .chain(clock.clone())
            .collect(),
        procedures: trees.iter().enumerate().map(name).collect(),
        text: heading(outlook, value),
        theory,
        sorts,
        deeds,
        clock,
    };
    page.entry(outlook.horizon);
    for (mode, tree) in trees.iter().enumerate() {
        tree.iter().for_each(|tree| page.procedure(mode, tree));
    }
    page.text
}

fn heading(outlook: Outlook, value: f64) -> String {
    let horizon = outlook
        .horizon
        .map_or_else(String::new, |it| format!(" in {it} actions"));
    let discount = match outlook.discount {
        1.0 => String::new(),
        discount => format!(" under --discount {}", spell_number(discount)),
    };
    format!("; This policy earns {value:.6}{horizon}{discount}.\n")
}

struct Page<'a> {
    theory: &'a mut Theory,
    features: Vec<String>,
    sorts: Vec<Sort>,
    deeds: &'a [Deed],
    /// The name of each mode that does anything.
    procedures: Vec<Option<String>>,
    /// The parameter that counts the actions left.
    clock: Option<String>,
    text: String,
}

impl Page<'_> {
    fn entry(&mut self, horizon: Option<u64>) {
        match (self.procedures.first().and_then(Option::as_ref), horizon) {
            (None, _) => self.text += "(define-proc (policy) (begin))\n",
            (Some(first), Some(horizon)) => {
                self.text += &format!("(define-proc (policy) ({first} {horizon}))\n")
            }
            (Some(_), None) => {}
        }
    }

    fn procedure(&mut self, mode: usize, tree: &Tree) {
        let name = self.procedures[mode].clone().unwrap_or_default();
        if let Some(clock) = self.clock.clone() {
            self.text += &format!("(define-proc ({name} {clock})\n  (when (> {clock} 0)");
            self.body(tree, 4);
            self.text += "))\n";
        } else {
            self.text += &format!("(define-proc ({name})");
            self.body(tree, 2);
            self.text += ")\n";
        }
    }

    fn body(&mut self, tree: &Tree, indent: usize) {
        if tree.arms.is_empty() {
            return self.deed(tree.otherwise);
        }
        self.text += &format!("\n{:indent$}(cond", "");
        for (test, arm) in &tree.arms {
            let test = self.test(*test);
            self.text += &format!("\n{:indent$}  ({test}", "");
            self.body(arm, indent + 3);
            self.text += ")";
        }
        if self.deeds[tree.otherwise as usize] != Deed::End(Ending::Finished) {
            self.text += &format!("\n{:indent$}  (else", "");
            self.deed(tree.otherwise);
            self.text += ")";
        }
        self.text += ")";
    }

    fn deed(&mut self, number: u32) {
        let words = match &self.deeds[number as usize] {
            Deed::End(Ending::Finished) => format!("({})", self.keyword("begin")),
            Deed::End(Ending::Stuck) => format!("({} #f)", self.keyword("test")),
            Deed::End(Ending::Stopped) => format!("({})", self.keyword("stop")),
            Deed::Act { call, next_mode } => match (
                self.procedures.get(*next_mode).and_then(Option::as_ref),
                &self.clock,
            ) {
                (None, _) => call.clone(),
                (Some(next), None) => format!("{call} ({next})"),
                (Some(next), Some(clock)) => format!("{call} ({next} (- {clock} 1))"),
            },
        };
        self.text += &format!(" {words}");
    }

    /// Where the user's own name hides a keyword, its capitals still mean the keyword.
    fn keyword(&self, name: &str) -> String {
        match self.theory.actions.contains_key(name) || self.theory.procedures.contains_key(name) {
            true => name.to_uppercase(),
            false => name.to_owned(),
        }
    }

    fn test(
        &mut self,
        Test {
            feature,
            relation,
            is_negated,
        }: Test,
    ) -> String {
        let (name, sort) = (&self.features[feature], self.sorts[feature]);
        let negated = |test: String, is_negated| {
            if is_negated {
                format!("(not {test})")
            } else {
                test
            }
        };
        match relation {
            Relation::Is(value) if sort == Sort::Truth => {
                negated(name.clone(), is_negated == (value != 0.0))
            }
            Relation::Is(value) => {
                let symbol = self.theory.constant(value, sort);
                negated(
                    format!("(= {name} {})", self.theory.print(symbol)),
                    is_negated,
                )
            }
            Relation::AtMost { low, high } => {
                let sign = if is_negated { ">" } else { "<=" };
                format!("({sign} {name} {})", spell_number(boundary(low, high)))
            }
        }
    }
}

/// A short number from `low` to below `high`: a whole `low` itself, or else one between the two.
fn boundary(low: f64, high: f64) -> f64 {
    let middle = low.midpoint(high);
    let rounded = (0..17).filter_map(|digits| format!("{middle:.digits$e}").parse().ok());
    let mut between = rounded.filter(|&it| low < it && it < high);
    between.next().filter(|_| low.fract() != 0.0).unwrap_or(low)
}
