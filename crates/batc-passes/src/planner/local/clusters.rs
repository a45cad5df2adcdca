//! A layout in clusters: state variables that it says something about together.

use batc_syntax::Diagnostic;
use batc_theory::{Arena, Expr, ExprMap, ExprSet, FluentId, Op, Sort, Start, Theory};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::super::cells::Columns;
use super::super::flat::{Status, Unset};
use super::super::{Layout, Method};
use crate::fold::{self, Folder, Report, connected};

/// What a layout says of no variable in particular.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Manner {
    method: Method,
    may_defer: bool,
    holds_past: bool,
    may_hold_nan: bool,
    may_hold_atoms: bool,
    /// Whether a column holds [`Expr::BONUS`], which any step may add to.
    has_bonus: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    Folded(fold::Fact),
    Status(Expr, Status),
    InColumn(Expr),
}

/// A layout, taken apart.
pub struct Parts {
    pub manner: Manner,
    pub facts: Vec<Fact>,
    pub columns: ExprMap<u32>,
    pub report: Report,
}

/// All that planning can tell about a cluster, but for which variables are in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Kind {
    members: Vec<Nature>,
    /// Over stand-ins for the members.
    facts: Vec<Fact>,
    /// One for each member.
    standings: Vec<Standing>,
}

/// How much planning can know of a variable's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// It is folded or sampled, or has no value.
    Uncertain,
    /// A scalar holds it, and it is a truth value, a symbol, or a number that chance moves in steps.
    Discrete,
    /// A scalar holds it, and it may be any number.
    Shared,
}

/// What planning reads in the theory about a state variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Nature {
    Fluent(FluentId, Start),
    Auxiliary,
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KindId(pub u32);

#[derive(Clone, Debug)]
pub struct Cluster {
    pub kind: KindId,
    pub members: SmallVec<[Expr; 4]>,
}

#[derive(Clone, Debug, Default)]
pub struct Kinds {
    kinds: IndexSet<Kind, FxBuildHasher>,
    stand_ins: ExprSet,
    /// By handle, the kind of a variable of which a layout says nothing.
    plain: Vec<Option<KindId>>,
    plain_by_nature: rustc_hash::FxHashMap<Nature, KindId>,
}

impl Fact {
    fn subjects(&self) -> Vec<Expr> {
        match self {
            Self::Folded(fact) => fact.subjects(),
            Self::Status(variable, Status::Lacks(other)) => vec![*variable, *other],
            Self::Status(variable, _) | Self::InColumn(variable) => vec![*variable],
        }
    }

    fn rank(&self) -> (u8, Expr) {
        match self {
            Self::Folded(fact) => fact.rank(),
            Self::Status(variable, _) => (u8::MAX - 1, *variable),
            Self::InColumn(variable) => (u8::MAX, *variable),
        }
    }

    fn renamed(&self, mut image: impl FnMut(Expr) -> Expr) -> Self {
        match *self {
            Self::Folded(ref fact) => Self::Folded(fact.renamed(image)),
            Self::Status(variable, Status::Lacks(other)) => {
                Self::Status(image(variable), Status::Lacks(image(other)))
            }
            Self::Status(variable, status) => Self::Status(image(variable), status),
            Self::InColumn(variable) => Self::InColumn(image(variable)),
        }
    }
}

impl From<Layout> for Parts {
    fn from(layout: Layout) -> Self {
        let Layout {
            method,
            folded,
            may_defer,
            holds_past,
            is_part: _,
            unset,
            columns,
        } = layout;
        let (folded, report) = folded.into_facts();
        let statuses = unset.0.into_iter();
        let varying = columns.variables().filter(|&it| it != Expr::BONUS);
        let facts = (folded.into_iter().map(Fact::Folded))
            .chain(statuses.map(|(variable, status)| Fact::Status(variable, status)))
            .chain(varying.map(Fact::InColumn));
        Self {
            facts: facts.collect(),
            manner: Manner {
                method,
                may_defer,
                holds_past,
                may_hold_nan: columns.may_hold_nan,
                may_hold_atoms: columns.may_hold_atoms,
                has_bonus: columns.bonus().is_some(),
            },
            columns: columns.numbers.into_iter().collect(),
            report,
        }
    }
}

impl From<Parts> for Layout {
    /// A variable that is in a column, but has no number for it, gets the lowest that is free.
    fn from(parts: Parts) -> Self {
        let (mut folded, mut unset, mut varying) = (Vec::new(), Unset::default(), Vec::new());
        for fact in parts.facts {
            match fact {
                Fact::Folded(fact) => folded.push(fact),
                Fact::Status(variable, status) => unset.0.extend([(variable, status)]),
                Fact::InColumn(variable) => varying.push(variable),
            }
        }
        let mut columns = Columns {
            numbers: parts.columns.into_iter().collect(),
            may_hold_nan: parts.manner.may_hold_nan,
            may_hold_atoms: parts.manner.may_hold_atoms,
        };
        varying.extend(parts.manner.has_bonus.then_some(Expr::BONUS));
        columns.claim(varying);
        Self {
            method: parts.manner.method,
            folded: fold::Layout::of_facts(folded, parts.report),
            may_defer: parts.manner.may_defer,
            holds_past: parts.manner.holds_past,
            is_part: false,
            unset,
            columns,
        }
    }
}

impl Kinds {
    /// The kind of a constant, or of a variable of which a layout says nothing.
    #[inline]
    pub fn plain(
        &mut self,
        theory: &mut Theory,
        folder: &mut Folder,
        variable: Expr,
    ) -> Result<KindId, Diagnostic> {
        if let Some(&Some(kind)) = self.plain.get(variable.index()) {
            return Ok(kind);
        }
        let nature = nature_of(theory, folder, variable)?;
        let kind = *self.plain_by_nature.entry(nature).or_insert_with(|| {
            let kind = Kind {
                members: vec![nature],
                facts: Vec::new(),
                standings: vec![standing(theory, folder, nature, Expr::NAN, &[])],
            };
            KindId(self.kinds.insert_full(kind).0 as u32)
        });
        self.plain.resize(theory.arena.node_count(), None);
        self.plain[variable.index()] = Some(kind);
        Ok(kind)
    }

    pub fn standing(&self, id: KindId, position: u32) -> Standing {
        self.kinds[id.0 as usize].standings[position as usize]
    }

    /// Whether a fault in it may name a fluent that has no value.
    pub fn may_lack_values(&self, id: KindId) -> bool {
        let kind = &self.kinds[id.0 as usize];
        let is_unset = |it: &Nature| matches!(it, Nature::Fluent(_, Start::Unset));
        let has_flat = |it: &Fact| matches!(it, Fact::Folded(fact) if fact.has_flat());
        kind.members.iter().any(is_unset) || kind.facts.iter().any(has_flat)
    }

    pub fn facts_of(&self, arena: &mut Arena, folder: &mut Folder, cluster: &Cluster) -> Vec<Fact> {
        let member = |it| {
            let position = self.stand_ins.get_index_of(&it);
            position.map_or(it, |it| cluster.members[it])
        };
        let facts = self.kinds[cluster.kind.0 as usize].facts.iter();
        let renamed = |fact: &Fact| fact.renamed(|it| folder.rename(arena, it, &member));
        facts.map(renamed).collect()
    }

    /// Facts about no state variable, such as that some noise was sampled, are left out.
    pub fn clusters(
        &mut self,
        theory: &mut Theory,
        folder: &mut Folder,
        facts: Vec<Fact>,
    ) -> Result<Vec<Cluster>, Diagnostic> {
        let (mut variables, mut links) = (ExprSet::default(), Vec::new());
        let mut by_variable = ExprMap::<Vec<Fact>>::default();
        for fact in facts {
            let mut owners = Vec::new();
            for subject in fact.subjects() {
                folder.owners(&theory.arena, subject, &mut owners);
            }
            let Some(&first) = owners.first() else {
                continue;
            };
            let mut number = |it| variables.insert_full(it).0;
            links.extend(owners.iter().map(|&it| (number(first), number(it))));
            by_variable.entry(first).or_default().push(fact);
        }
        let mut cluster = |class: Vec<usize>| {
            let members: ExprSet = class.into_iter().map(|it| variables[it]).collect();
            let facts = members.iter().filter_map(|it| by_variable.remove(it));
            let facts = facts.flatten().collect();
            self.cluster(theory, folder, members, facts)
        };
        let classes = connected(variables.len(), links);
        classes.into_iter().map(&mut cluster).collect()
    }

    fn cluster(
        &mut self,
        theory: &mut Theory,
        folder: &mut Folder,
        members: ExprSet,
        mut facts: Vec<Fact>,
    ) -> Result<Cluster, Diagnostic> {
        while self.stand_ins.len() < members.len() {
            self.stand_ins.insert(theory.arena.fresh_auxiliary());
        }
        let stand_in = |it| {
            members
                .get_index_of(&it)
                .map_or(it, |it| self.stand_ins[it])
        };
        for fact in &mut facts {
            *fact = fact.renamed(|it| folder.rename(&mut theory.arena, it, &stand_in));
        }
        facts.sort_by_key(Fact::rank);
        let mut natures = Vec::new();
        for &member in &members {
            let plain = self.plain(theory, folder, member)?;
            natures.push(self.kinds[plain.0 as usize].members[0]);
        }
        // An initial value that has been overridden no longer tells members apart.
        for fact in &facts {
            if let Fact::Folded(fact) = fact
                && let Some(position) = fact
                    .overrides()
                    .and_then(|it| self.stand_ins.get_index_of(&it))
                && let Nature::Fluent(_, Start::Known(value)) = &mut natures[position]
            {
                *value = Expr::NAN;
            }
        }
        let members_standings = natures.iter().zip(&self.stand_ins);
        let standings =
            members_standings.map(|(&it, &name)| standing(theory, folder, it, name, &facts));
        let kind = Kind {
            standings: standings.collect(),
            members: natures,
            facts,
        };
        Ok(Cluster {
            kind: KindId(self.kinds.insert_full(kind).0 as u32),
            members: members.into_iter().collect(),
        })
    }
}

fn nature_of(theory: &mut Theory, folder: &mut Folder, expr: Expr) -> Result<Nature, Diagnostic> {
    Ok(match theory.arena.op(expr) {
        Op::Fluent(fluent) => match theory.start(expr)? {
            Start::Known(_) if !folder.is_chancy(theory, fluent) => {
                Nature::Fluent(fluent, Start::Prior)
            }
            start => Nature::Fluent(fluent, start),
        },
        Op::Auxiliary(_) => Nature::Auxiliary,
        _ => Nature::Constant,
    })
}

fn standing(
    theory: &Theory,
    folder: &mut Folder,
    nature: Nature,
    variable: Expr,
    facts: &[Fact],
) -> Standing {
    let mut has_value = !matches!(nature, Nature::Fluent(_, Start::Unset));
    for fact in facts {
        match *fact {
            Fact::Folded(ref fact) if fact.folds(variable) => return Standing::Uncertain,
            Fact::InColumn(it) if it == variable => return Standing::Uncertain,
            Fact::Status(it, status) if it == variable => has_value = status == Status::Set,
            _ => {}
        }
    }
    match nature {
        _ if !has_value => Standing::Uncertain,
        Nature::Fluent(fluent, _)
            if theory.vocabulary.fluent(fluent).sort != Sort::Real
                || folder.is_chancy(theory, fluent) =>
        {
            Standing::Discrete
        }
        _ => Standing::Shared,
    }
}
