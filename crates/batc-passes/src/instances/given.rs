//! Instances with the values of some of their variables put in.
//!
//! Unloading a box may change where it is in each of many cities, but only the truck's city
//! matters. Once that is put in, what is uncertain is a few cases of two variables.

use batc_theory::{Expr, ExprMap, Theory};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Instance, Instances, TemplateId};

/// Past either of these, a template meets new values as it is, which makes no more code.
const MOST_RESULTS: usize = 64;
const MOST_VALUES: usize = 1 << 20;

/// What one template has become.
#[derive(Clone, Debug, Default)]
pub(super) struct Givens {
    by_values: FxHashMap<Vec<Option<Expr>>, Given>,
    value_count: usize,
    results: FxHashSet<TemplateId>,
}

#[derive(Clone, Debug)]
struct Given {
    template: TemplateId,
    /// A slot of the template that it came from, or a constant.
    bindings: Vec<Expr>,
    /// So that a repeated action has one instance.
    instances: FxHashMap<Instance, Instance>,
}

impl Instances {
    /// What `instance` does when those that it [touches](Self::touched) have these values.
    pub fn given(
        &mut self,
        theory: &mut Theory,
        instance: Instance,
        values: &[Option<Expr>],
    ) -> Instance {
        let mut givens = self.givens.remove(&instance.template).unwrap_or_default();
        let has_room = givens.results.len() < MOST_RESULTS && givens.value_count < MOST_VALUES;
        if has_room && !givens.by_values.contains_key(values) {
            let given = self.simplified(theory, instance.template, values);
            givens.results.insert(given.template);
            givens.value_count += values.len();
            givens.by_values.insert(values.to_vec(), given);
        }
        let result = givens.by_values.get_mut(values).map_or(instance, |given| {
            *given.instances.entry(instance).or_insert_with(|| {
                let bound = |it: &Expr| match self.blanks.number_of(it) {
                    Some(slot) => self.binding(instance, slot),
                    None => *it,
                };
                let bindings: Vec<Expr> = given.bindings.iter().map(bound).collect();
                self.bind(theory, given.template, &bindings)
            })
        });
        self.givens.insert(instance.template, givens);
        result
    }

    /// Whether a template has no weight when the slots that it uses have these values.
    pub fn is_impossible(
        &mut self,
        theory: &mut Theory,
        id: TemplateId,
        values: &[Option<Expr>],
    ) -> bool {
        if let Some(&known) = self.impossibilities.get(&id).and_then(|it| it.get(values)) {
            return known;
        }
        let (weights, known) = (
            &self.template(id).step.log_weights,
            self.by_slot(id, values),
        );
        let never = theory.arena.real(f64::NEG_INFINITY);
        let verdict = theory.arena.substitute(weights, &known).contains(&never);
        let verdicts = self.impossibilities.entry(id).or_default();
        verdicts.insert(values.to_vec(), verdict);
        verdict
    }

    fn by_slot(&self, id: TemplateId, values: &[Option<Expr>]) -> ExprMap<Expr> {
        let slots = self
            .template(id)
            .used
            .iter()
            .map(|&it| self.blanks.slot(it));
        let known = slots
            .zip(values)
            .filter_map(|(slot, it)| Some((slot, (*it)?)));
        known.collect()
    }

    fn simplified(
        &mut self,
        theory: &mut Theory,
        id: TemplateId,
        values: &[Option<Expr>],
    ) -> Given {
        let (template, known) = (self.template(id), self.by_slot(id, values));
        let arena = &mut theory.arena;
        let mut step = template.step.map(|roots| arena.substitute(roots, &known));
        let is_idle = |it: &batc_theory::Update| {
            it.value == it.target || known.get(&it.target) == Some(&it.value)
        };
        step.updates.retain(|it| !is_idle(it));
        step.log_weights.retain(|&it| it != Expr::ZERO);
        step.forgotten.retain(|it| !known.contains_key(it));
        let (template, bindings) = self.abstracted(arena, &step);
        Given {
            template,
            bindings,
            instances: FxHashMap::default(),
        }
    }
}
