//! Regression of relevance through instances. It does what [`Liveness`](crate::Liveness) does,
//! but changes one set in place, so an action costs only what it touches.

use batc_theory::{Arena, Contents, Expr};
use rustc_hash::FxHashMap;

use super::{Instance, Instances, TemplateId};

/// A template that has been cut in this many ways is left whole, which compiles no more code.
const MOST_CUTS: usize = 64;

/// The state variables that something later reads.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// By handle.
    is_needed: Vec<bool>,
    /// Each variable that has come or gone, oldest first.
    changes: Vec<Expr>,
}

/// By template, what it is cut down to when these of its slots are needed.
pub(super) type Cuts = FxHashMap<TemplateId, FxHashMap<Vec<bool>, TemplateId>>;

impl Needs {
    /// The state variables that `roots` read.
    pub fn of(arena: &Arena, roots: &[Expr]) -> Self {
        let mut needs = Self::default();
        needs.extend(arena.find(roots, Contents::STATE));
        needs
    }

    pub fn extend(&mut self, variables: Vec<Expr>) {
        variables.into_iter().for_each(|it| self.set(it, true));
    }

    fn contains(&self, variable: Expr) -> bool {
        self.is_needed.get(variable.index()) == Some(&true)
    }

    fn set(&mut self, variable: Expr, is_needed: bool) {
        if self.contains(variable) != is_needed {
            let count = self.is_needed.len().max(variable.index() + 1);
            self.is_needed.resize(count, false);
            self.is_needed[variable.index()] = is_needed;
            self.changes.push(variable);
        }
    }
}

impl Instances {
    /// Cuts each instance down to what matters, and leaves what is needed before them all.
    pub fn prune(&mut self, arena: &Arena, instances: &mut [Instance], needs: &mut Needs) {
        let mut pattern = Vec::new();
        for instance in instances.iter_mut().rev() {
            pattern.clear();
            pattern.extend(self.touched(*instance).map(|it| needs.contains(it)));
            instance.template = self.cut(arena, instance.template, &pattern);
            let template = self.template(instance.template);
            for &slot in &template.overwritten {
                needs.set(self.binding(*instance, slot), false);
            }
            for &slot in &template.read {
                needs.set(self.binding(*instance, slot), true);
            }
        }
    }

    /// As [`Self::prune`], for one of several plans that end in the same needs. It leaves those as
    /// they were, and gives what more the plan needs before it.
    pub fn prune_aside(
        &mut self,
        arena: &Arena,
        instances: &mut [Instance],
        needs: &mut Needs,
    ) -> Vec<Expr> {
        needs.changes.clear();
        self.prune(arena, instances, needs);
        let changes = std::mem::take(&mut needs.changes);
        let more = changes.iter().copied().filter(|&it| needs.contains(it));
        let more = more.collect();
        for variable in changes {
            needs.is_needed[variable.index()] ^= true;
        }
        more
    }

    /// `pattern` says which of the slots that the template uses are needed after it.
    fn cut(&mut self, arena: &Arena, id: TemplateId, pattern: &[bool]) -> TemplateId {
        let cuts = self.cuts.entry(id).or_default();
        match cuts.get(pattern) {
            Some(&cut) => return cut,
            None if cuts.len() == MOST_CUTS => return id,
            None => {}
        }
        let template = self.template(id);
        let slots = template.used.iter().map(|&it| self.blanks.slot(it));
        let is_needed: FxHashMap<Expr, bool> = slots.zip(pattern.iter().copied()).collect();
        let mut step = template.step.clone();
        step.updates.retain(|it| is_needed[&it.target]);
        let read = arena.find(&step.roots(), Contents::STATE);
        step.forgotten
            .extend(read.iter().filter(|it| !is_needed[it]));
        let cut = self.add(arena, step);
        let cuts = self.cuts.entry(id).or_default();
        cuts.insert(pattern.to_vec(), cut);
        cut
    }
}
