//! Steps over objects, as instances of a few templates.
//!
//! A plan over many objects has as many different steps as actions, but they differ only in which
//! state variables they touch. Each pass does its work once for a template, and for an instance
//! only looks at those variables.

mod given;
mod needs;
mod template;

use std::collections::BTreeSet;

use batc_syntax::Diagnostic;
use batc_theory::{
    Arena, Entry, Exemplar, Expr, ExprMap, FluentId, Kinship, Op, ShapeId, Step, Theory,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::fold::{chancy_fluents, strides};
use crate::steps::Variants;
pub use needs::Needs;
pub use template::independent_parts;
use template::{Blanks, Template, fill_in};

/// Calls whose facts agree with none of this many exemplars are lowered one by one.
const MOST_EXEMPLARS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TemplateId(u32);

impl TemplateId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A template with a state variable or a constant for each of its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub template: TemplateId,
    first_binding: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Instances {
    blanks: Blanks,
    templates: IndexMap<Step, Template, FxBuildHasher>,
    bindings: Vec<Expr>,
    by_shape: Vec<Option<Instance>>,
    models: FxHashMap<Kinship, Vec<Model>>,
    priors: FxHashMap<usize, Vec<Instance>>,
    chancy: Option<BTreeSet<FluentId>>,
    /// Templates with these constants in their slots.
    specialised: FxHashMap<(TemplateId, Vec<(u32, Expr)>), TemplateId>,
    variants: FxHashMap<TemplateId, Variants<TemplateId>>,
    cuts: needs::Cuts,
    impossibilities: FxHashMap<TemplateId, FxHashMap<Vec<Option<Expr>>, bool>>,
    givens: FxHashMap<TemplateId, given::Givens>,
}

#[derive(Clone, Debug)]
struct Model {
    exemplar: Exemplar,
    template: TemplateId,
    bindings: Vec<Expr>,
}

impl Instances {
    /// The instance for actions of this shape.
    pub fn of_shape(
        &mut self,
        theory: &mut Theory,
        shape: ShapeId,
    ) -> Result<Instance, Diagnostic> {
        match self.by_shape.get(shape.index()) {
            Some(&Some(instance)) => Ok(instance),
            _ => self.lower(theory, shape),
        }
    }

    /// The instance for one action. It takes all of the shape's arguments, but may ignore some.
    pub fn of_entry(&mut self, theory: &mut Theory, entry: Entry) -> Result<Instance, Diagnostic> {
        let general = self.of_shape(theory, entry.shape)?;
        let Some(mut variants) = self.variants.remove(&general.template) else {
            return Ok(general);
        };
        let variant = variants.of(theory, entry, |arena, constants| {
            self.derive(arena, general.template, constants)
        });
        self.variants.insert(general.template, variants);
        Ok(Instance {
            template: variant.unwrap_or(general.template),
            ..general
        })
    }

    /// One of the theory's priors, in parts that are as small as can be.
    pub fn of_prior(
        &mut self,
        theory: &mut Theory,
        number: usize,
    ) -> Result<Vec<Instance>, Diagnostic> {
        if !self.priors.contains_key(&number) {
            let mut instances = Vec::new();
            for step in theory.prior(number)? {
                for part in independent_parts(&theory.arena, &step) {
                    instances.push(self.of_step(theory, &part));
                }
            }
            self.priors.insert(number, instances);
        }
        Ok(self.priors[&number].clone())
    }

    pub fn of_step(&mut self, theory: &mut Theory, step: &Step) -> Instance {
        let (template, bindings) = self.abstracted(&mut theory.arena, step);
        self.bind(theory, template, &bindings)
    }

    /// Makes `step` the step for a shape that no action of the theory has.
    pub fn define(&mut self, theory: &mut Theory, shape: ShapeId, step: &Step) {
        let instance = self.of_step(theory, step);
        self.keep(theory, shape, instance);
    }

    /// Whether it draws, or runs a network of rules.
    pub fn is_costly(&self, instance: Instance) -> bool {
        self.template(instance.template).is_costly
    }

    /// Its step, with slots in place of the variables.
    pub fn blank_step(&self, instance: Instance) -> &Step {
        &self.template(instance.template).step
    }

    /// The state variables and constants in the slots that it uses.
    pub fn touched(&self, instance: Instance) -> impl Iterator<Item = Expr> {
        let used = self.template(instance.template).used.iter();
        used.map(move |&slot| self.binding(instance, slot))
    }

    /// Its step, and what stands there for each that it [touches](Self::touched). A constant
    /// stays a slot, which reads like any state variable that all samples share.
    pub fn step(&self, arena: &mut Arena, instance: Instance) -> (Step, Vec<Expr>) {
        let template = self.template(instance.template);
        let image = |&slot: &u32| match self.binding(instance, slot) {
            variable if arena.is_state(variable) => variable,
            _ => self.blanks.slot(slot),
        };
        let images: Vec<Expr> = template.used.iter().map(image).collect();
        let slots = template.used.iter().map(|&it| self.blanks.slot(it));
        let by_slot = slots.zip(images.iter().copied()).collect();
        (fill_in(arena, &template.step, &by_slot), images)
    }

    fn template(&self, id: TemplateId) -> &Template {
        &self.templates[id.index()]
    }

    fn binding(&self, instance: Instance, slot: u32) -> Expr {
        self.bindings[(instance.first_binding + slot) as usize]
    }

    fn lower(&mut self, theory: &mut Theory, shape: ShapeId) -> Result<Instance, Diagnostic> {
        let (template, mut bindings) = self.template_of(theory, shape)?;
        for binding in &mut bindings {
            *binding = theory.rigid_value(*binding).unwrap_or(*binding);
        }
        let instance = self.bind(theory, template, &bindings);
        Ok(self.keep(theory, shape, instance))
    }

    fn keep(&mut self, theory: &Theory, shape: ShapeId, instance: Instance) -> Instance {
        self.by_shape.resize(theory.shape_count(), None);
        *self.by_shape[shape.index()].insert(instance)
    }

    /// The shape's template and its bindings, from an earlier call if one is like it.
    fn template_of(
        &mut self,
        theory: &mut Theory,
        shape: ShapeId,
    ) -> Result<(TemplateId, Vec<Expr>), Diagnostic> {
        let kinship = theory.kinship(shape);
        let models = kinship.as_ref().and_then(|it| self.models.get(it));
        let models = models.map_or(&[][..], Vec::as_slice);
        for model in models {
            if let Some(exchange) = theory.exchange(&model.exemplar, shape) {
                let image = |&it: &Expr| exchange.apply(&mut theory.arena, it);
                return Ok((model.template, model.bindings.iter().map(image).collect()));
            }
        }
        let Some(kinship) = kinship.filter(|_| models.len() < MOST_EXEMPLARS) else {
            let step = theory.step(shape)?;
            return Ok(self.abstracted(&mut theory.arena, &step));
        };
        let (exemplar, step) = theory.exemplar(shape)?;
        let (template, bindings) = self.abstracted(&mut theory.arena, &step);
        self.models.entry(kinship).or_default().push(Model {
            exemplar,
            template,
            bindings: bindings.clone(),
        });
        Ok((template, bindings))
    }

    fn abstracted(&mut self, arena: &mut Arena, step: &Step) -> (TemplateId, Vec<Expr>) {
        let (blank, bindings) = self.blanks.blank_out(arena, step);
        (self.add(arena, blank), bindings.into_iter().collect())
    }

    fn add(&mut self, arena: &Arena, step: Step) -> TemplateId {
        let entry = self.templates.entry(step);
        let id = TemplateId(entry.index() as u32);
        entry.or_insert_with_key(|step| self.blanks.template(arena, step.clone()));
        id
    }

    fn derive(&mut self, arena: &mut Arena, id: TemplateId, values: &ExprMap<Expr>) -> TemplateId {
        let step = fill_in(arena, &self.template(id).step, values);
        self.add(arena, step)
    }

    fn bind(&mut self, theory: &mut Theory, template: TemplateId, bindings: &[Expr]) -> Instance {
        let mut instance = Instance {
            template,
            first_binding: self.bindings.len() as u32,
        };
        self.bindings.extend(bindings);
        let chancy = self.chancy.get_or_insert_with(|| chancy_fluents(theory));
        let is_chancy = |&slot: &u32| {
            let target = theory.arena.op(bindings[slot as usize]);
            matches!(target, Op::Fluent(fluent) if chancy.contains(&fluent))
        };
        if self.templates[template.index()]
            .targets
            .iter()
            .any(is_chancy)
        {
            instance.template = self.specialise(theory, instance);
        }
        instance
    }

    /// The cases of a finite belief merge only if their values are constants, so a step that sets
    /// such values keeps its constants, and gets variants for its strides.
    fn specialise(&mut self, theory: &mut Theory, instance: Instance) -> TemplateId {
        let read = self.template(instance.template).read.iter();
        let bound = read.map(|&slot| (slot, self.binding(instance, slot)));
        let constants = bound.filter(|it| !theory.arena.is_state(it.1));
        let key = (instance.template, constants.collect::<Vec<_>>());
        if let Some(&known) = self.specialised.get(&key) {
            return known;
        }
        let in_slot = |&(slot, value): &(u32, Expr)| (self.blanks.slot(slot), value);
        let values = key.1.iter().map(in_slot).collect();
        let template = self.derive(&mut theory.arena, instance.template, &values);
        self.specialised.insert(key, template);
        let special = Instance {
            template,
            ..instance
        };
        let (step, _) = self.step(&mut theory.arena, special);
        let chancy = self.chancy.get_or_insert_with(|| chancy_fluents(theory));
        let positions = strides(theory, chancy, &step);
        if !positions.is_empty() {
            let variants = self.variants.entry(template);
            variants.or_insert_with(|| Variants::at(positions));
        }
        template
    }
}
