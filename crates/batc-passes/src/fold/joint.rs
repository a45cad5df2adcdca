//! One case of each of several groups, taken together.

use batc_theory::{Arena, Expr, ExprMap};
use indexmap::IndexMap;

use super::affine::Affine;
use super::arithmetic::Arithmetic;
use super::gaussian::{Model, Pinning, Row};
use super::layout::{Entry, Group, Names, Prior};

/// In a larger block, only its own variance tells that a quantity is flat.
const MOST_COMPARED: usize = 24;

#[derive(Clone, Debug)]
pub struct Joint {
    pub log_probabilities: Vec<Expr>,
    pub bonuses: Vec<Expr>,
    /// The variables that have no spread here.
    pub points: ExprMap<Expr>,
    /// The others, roots first. Loadings are by position in this list.
    pub members: IndexMap<Expr, Entry>,
}

/// `scale * root + offset`.
#[derive(Clone, Copy, Debug)]
pub struct OfRoot {
    pub root: Expr,
    pub scale: Expr,
    pub offset: Expr,
}

/// How many combinations of cases `groups` have.
pub fn joint_count(groups: &[&Group]) -> usize {
    groups
        .iter()
        .fold(1, |count, group| count.saturating_mul(group.cases.len()))
}

impl Joint {
    /// The combination with this number, below [`joint_count`].
    pub fn of(names: &Names, groups: &[&Group], mut number: usize) -> Self {
        let mut joint = Self {
            log_probabilities: Vec::new(),
            bonuses: Vec::new(),
            points: ExprMap::default(),
            members: IndexMap::new(),
        };
        let mut spread = Vec::new();
        for group in groups {
            let case = &group.cases[number % group.cases.len()];
            number /= group.cases.len();
            joint.log_probabilities.push(case.log_probability);
            joint.bonuses.push(case.bonus);
            for (&variable, entry) in group.variables.iter().zip(&case.entries) {
                if entry.is_point() {
                    joint.points.insert(variable, entry.mean);
                } else {
                    spread.push((variable, entry, &group.variables));
                }
            }
        }
        // Each group keeps its own order, in which a variable loads only on earlier ones.
        spread.sort_by_key(|member| names.rank(member.0).0);
        for (variable, entry, neighbours) in spread {
            let mut entry = entry.clone();
            for (on, _) in &mut entry.loadings {
                *on = joint.position(neighbours[*on]);
            }
            joint.members.insert(variable, entry);
        }
        joint
    }

    /// Adds a member that is independent of the rest, ahead of them.
    pub fn put_first(&mut self, unknown: Expr, entry: Entry) {
        for (on, _) in self
            .members
            .values_mut()
            .flat_map(|entry| &mut entry.loadings)
        {
            *on += 1;
        }
        self.members.shift_insert(0, unknown, entry);
    }

    pub fn position(&self, unknown: Expr) -> usize {
        self.members
            .get_index_of(&unknown)
            .expect("an unknown is listed before it is used")
    }

    pub fn roots(&self) -> impl Iterator<Item = Expr> {
        self.members
            .iter()
            .filter(|member| member.1.prior.is_some())
            .map(|member| *member.0)
    }

    pub fn prior(&self, root: Expr) -> Option<&Prior> {
        self.members.get(&root)?.prior.as_ref()
    }

    /// `form`, if all its spread comes from one root that no Gaussian reading has touched.
    pub fn of_root(&self, arena: &mut Arena, form: &Affine) -> Option<OfRoot> {
        let mut whole = Affine::constant(form.offset);
        for (&unknown, &coefficient) in &form.terms {
            let entry = self.members.get(&unknown)?;
            let innovation = |position| self.members.get_index(position).map(|member| *member.0);
            let earlier = entry
                .loadings
                .iter()
                .filter_map(|&(on, loading)| Some((innovation(on)?, loading)));
            let own = (entry.variance != Expr::ZERO).then_some((unknown, Expr::ONE));
            let part = Affine {
                offset: entry.mean,
                terms: earlier.chain(own).collect(),
            };
            let part = part.map(|it| arena.times(coefficient, it));
            whole = whole.zip(&part, |a, b| arena.plus(a, b));
        }
        let (root, scale) = whole.terms.pop_first()?;
        let entry = &self.members[&root];
        let is_alone = whole.terms.is_empty() && entry.prior.is_some() && !entry.is_weighed(arena);
        is_alone.then_some(OfRoot {
            root,
            scale,
            offset: whole.offset,
        })
    }

    /// The members as they are, with nothing done to them yet.
    pub fn model(&self) -> Model<Expr> {
        let row = |entry: &Entry| Row::new(entry.mean, &entry.loadings, entry.variance, Expr::ZERO);
        Model {
            before: self.members.values().map(row).collect(),
            draws: Vec::new(),
            readings: Vec::new(),
            outputs: Vec::new(),
            pinning: Pinning::Never,
        }
    }

    /// The joint distribution of `forms` over the members, each given those before it.
    pub fn marginal(&self, arena: &mut Arena, forms: &[Affine]) -> Vec<Entry> {
        let mut model = self.model();
        model.outputs = forms
            .iter()
            .map(|form| form.row(Expr::ZERO, |it| self.position(it)))
            .collect();
        unroll(arena, &model, &mut Vec::new()).outputs
    }

    /// Whether knowing `form` would take a flat part from the variance of some member. Unlike its
    /// own variance, that shows it to be flat however small a multiple it is.
    pub fn moves_with_flat(&self, arena: &mut Arena, form: &Affine) -> Expr {
        if self.members.len() > MOST_COMPARED {
            return Expr::FALSE;
        }
        let mut model = self.model();
        for root in self.roots() {
            model.before[self.position(root)].variance = Expr::ZERO;
        }
        let form = form.row(Expr::ZERO, |it| self.position(it));
        model.moves_with_flat(arena, &form)
    }
}

impl Affine {
    pub fn row(&self, variance: Expr, position: impl Fn(Expr) -> usize) -> Row<Expr> {
        let terms: Vec<_> = self
            .terms
            .iter()
            .map(|(&unknown, &it)| (position(unknown), it))
            .collect();
        Row::new(self.offset, &terms, variance, Expr::ZERO)
    }
}

pub struct Unrolled {
    pub outputs: Vec<Entry>,
    /// For each reading, whether it had any variance.
    pub uncertain: Vec<Expr>,
}

/// A model's outputs, and the log densities of its readings, as plain arithmetic.
pub fn unroll(arena: &mut Arena, model: &Model<Expr>, log_weights: &mut Vec<Expr>) -> Unrolled {
    let spread = model.spread(arena);
    let mut means = Vec::new();
    model.locate(arena, &spread, &mut means, log_weights);
    let entry = |(mean, row): (Expr, &Row<Expr>)| Entry {
        mean,
        loadings: row.terms().filter(|term| term.1 != Expr::ZERO).collect(),
        variance: row.variance,
        prior: None,
    };
    Unrolled {
        outputs: means.into_iter().zip(&spread.after).map(entry).collect(),
        uncertain: spread.gains.iter().map(|it| it.is_uncertain).collect(),
    }
}
