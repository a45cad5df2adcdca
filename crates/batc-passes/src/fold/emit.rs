//! Gathers the steps that one folded step becomes, and gives the new belief its auxiliaries.

use std::collections::BTreeSet;
use std::sync::Arc;

use batc_theory::{Arena, Contents, Expr, ExprMap, ExprSet, Step, Update, first_fault};

use super::Piece;
use super::classes::connected;
use super::gaussian::FLAT;
use super::layout::{Case, Entry, Group, Layout, Names, Role};
use super::matrix::Matrix;

pub struct Emitter<'a> {
    pub arena: &'a mut Arena,
    pub names: &'a mut Names,
    pub step: Step,
    /// They run before `step`, on operands that `preparation` computes.
    pub matrices: Vec<Matrix>,
    /// How much of the step's log weight is [bonus](super::ranks).
    pub bonus: Expr,
    preparation: Step,
    operands: ExprMap<Expr>,
    scratch_count: usize,
    groups: Vec<Arc<Group>>,
}

impl<'a> Emitter<'a> {
    pub fn new(arena: &'a mut Arena, names: &'a mut Names, step: Step) -> Self {
        Self {
            arena,
            names,
            step,
            matrices: Vec::new(),
            bonus: Expr::ZERO,
            preparation: Step::default(),
            operands: ExprMap::default(),
            scratch_count: 0,
            groups: Vec::new(),
        }
    }

    pub fn scratch(&mut self) -> Expr {
        self.scratch_count += 1;
        self.names.of(self.arena, Role::Scratch(self.scratch_count))
    }

    /// A state variable that holds `value` when the matrix operations run.
    pub fn operand(&mut self, value: Expr) -> Expr {
        if self.names.role(value).is_some() {
            return value;
        }
        if !self.operands.contains_key(&value) {
            let target = self.scratch();
            self.preparation.updates.push(Update { target, value });
            self.operands.insert(value, target);
        }
        self.operands[&value]
    }

    /// `value`, or the operand that already holds it.
    pub fn prepared(&self, value: Expr) -> Expr {
        self.operands.get(&value).copied().unwrap_or(value)
    }

    /// Whether `value` reads the result of a matrix operation.
    pub fn follows_matrix(&self, value: Expr) -> bool {
        let read = self.arena.find(&[value], Contents::STATE);
        read.into_iter()
            .any(|it| matches!(self.names.role(it), Some(Role::Scratch(_))))
    }

    pub fn fail(&mut self, faults: impl IntoIterator<Item = Expr>) {
        self.step.fault = first_fault(self.arena, std::iter::once(self.step.fault).chain(faults));
    }

    /// Puts the stored groups in place of those at `replaced`.
    pub fn finish(mut self, layout: &mut Layout, replaced: &BTreeSet<usize>) -> Vec<Piece> {
        let kept: ExprSet = self
            .groups
            .iter()
            .flat_map(|group| group.parameters(self.arena))
            .collect();
        let mut idle: Vec<Expr> = self
            .groups
            .iter()
            .flat_map(|group| group.variables.clone())
            .collect();
        for (home, group) in std::mem::take(&mut layout.groups).into_iter().enumerate() {
            if replaced.contains(&home) {
                idle.extend(
                    group
                        .parameters(self.arena)
                        .into_iter()
                        .filter(|it| !kept.contains(it)),
                );
            } else {
                self.groups.push(group);
            }
        }
        self.step.forgotten.extend(idle);
        if self.bonus != Expr::ZERO {
            self.set(Expr::BONUS, self.bonus);
        }
        self.groups.sort_by_key(|group| group.variables[0]);
        layout.groups = self.groups;
        let preparation = (!self.matrices.is_empty()).then_some(Piece::Step(self.preparation));
        let matrices = self.matrices.into_iter().map(Piece::Matrix);
        preparation
            .into_iter()
            .chain(matrices)
            .chain([Piece::Step(self.step)])
            .collect()
    }

    /// Stores a belief whose parameters are expressions, as groups that are as small as can be.
    /// A variable with only one value goes back to being an ordinary one.
    pub fn store(&mut self, belief: &Group) {
        let count = belief.variables.len();
        let first = &belief.cases[0].entries;
        // One more item stands for the choice of case.
        let mut links = Vec::new();
        for (position, entry) in belief
            .cases
            .iter()
            .flat_map(|case| case.entries.iter().enumerate())
        {
            links.extend(entry.loadings.iter().map(|&(on, _)| (position, on)));
            links.extend((*entry != first[position]).then_some((position, count)));
        }
        for mut class in connected(count + 1, links) {
            let is_mixed = class.pop_if(|it| *it == count).is_some();
            match class[..] {
                [] => {}
                [only] if !is_mixed && first[only].is_point() => {
                    self.set(belief.variables[only], first[only].mean)
                }
                _ => self.store_group(belief.restricted(self.arena, class, is_mixed)),
            }
        }
    }

    fn set(&mut self, target: Expr, value: Expr) {
        if target != value {
            self.step.updates.push(Update { target, value });
        }
    }

    fn hold(&mut self, role: Role, number: &mut Expr) {
        // Only these few constants stay in a layout, or there would be no end of layouts.
        if !self
            .arena
            .constant(*number)
            .is_some_and(|it| [0.0, 1.0, FLAT].contains(&it))
        {
            let auxiliary = self.names.of(self.arena, role);
            self.set(auxiliary, std::mem::replace(number, auxiliary));
        }
    }

    fn store_group(&mut self, mut group: Group) {
        let Some(&first) = group.variables.first() else {
            return;
        };
        let is_mixed = group.cases.len() > 1;
        for (
            case,
            Case {
                log_probability,
                bonus,
                entries,
            },
        ) in group.cases.iter_mut().enumerate()
        {
            if is_mixed {
                let auxiliary = self.names.of(self.arena, Role::LogProbability(first, case));
                self.set(auxiliary, std::mem::replace(log_probability, auxiliary));
                self.hold(Role::Bonus(first, case), bonus);
            }
            for (&variable, entry) in group.variables.iter().zip(entries) {
                if !entry.is_constant(self.arena) {
                    self.hold_entry(&group.variables, variable, case, entry);
                }
            }
        }
        self.groups.push(Arc::new(group));
    }

    fn hold_entry(&mut self, variables: &[Expr], variable: Expr, case: usize, entry: &mut Entry) {
        self.hold(Role::Mean(variable, case), &mut entry.mean);
        self.hold(Role::Variance(variable, case), &mut entry.variance);
        for (on, loading) in &mut entry.loadings {
            self.hold(
                Role::Loading {
                    of: variable,
                    on: variables[*on],
                    case,
                },
                loading,
            );
        }
        for (position, parameter) in entry
            .prior
            .iter_mut()
            .flat_map(|it| &mut it.parameters)
            .enumerate()
        {
            self.hold(
                Role::Parameter {
                    root: variable,
                    position,
                    case,
                },
                parameter,
            );
        }
    }
}

impl Group {
    /// The variables at these rising positions, which load on no others, less any root that
    /// nothing depends on.
    fn restricted(&self, arena: &Arena, mut positions: Vec<usize>, is_mixed: bool) -> Self {
        let cases = if is_mixed {
            &self.cases[..]
        } else {
            &self.cases[..1]
        };
        let is_needed = |root: usize| {
            let entries = || cases.iter().flat_map(|case| &case.entries);
            entries().any(|entry| entry.loadings.iter().any(|loading| loading.0 == root))
                || cases
                    .iter()
                    .any(|case| case.entries[root].is_weighed(arena))
        };
        positions.retain(|&it| !self.is_root(it) || is_needed(it));
        let entry = |case: &Case, position: usize| {
            let mut entry = case.entries[position].clone();
            for (on, _) in &mut entry.loadings {
                *on = positions.partition_point(|it| it < on);
            }
            entry
        };
        let case = |case: &Case| {
            let entries = positions.iter().map(|&it| entry(case, it)).collect();
            match is_mixed {
                true => Case { entries, ..*case },
                false => Case::only(entries),
            }
        };
        Self {
            variables: positions.iter().map(|&it| self.variables[it]).collect(),
            cases: cases.iter().map(case).collect(),
            flat: self.flat.clone(),
        }
    }
}
