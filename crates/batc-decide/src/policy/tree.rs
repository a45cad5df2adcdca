//! A small decision tree that gives every example its own label, grown greedily.

use batc_theory::Sort;

/// Past this depth a split is chosen to be even, which bounds the time that growing takes.
const DEEPEST_GREEDY_SPLIT: usize = 40;

#[derive(Default)]
pub struct Examples {
    /// One list of values for each feature.
    features: Vec<Vec<f64>>,
    labels: Vec<u32>,
}

/// The first arm whose test holds applies. An arm has at most half of the examples that are left,
/// so the nesting is shallow.
pub struct Tree {
    pub arms: Vec<(Test, Tree)>,
    pub otherwise: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub feature: usize,
    pub relation: Relation,
    pub is_negated: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Is(f64),
    /// At most `low`, where the next value is `high`.
    AtMost {
        low: f64,
        high: f64,
    },
}

impl Examples {
    pub fn add(&mut self, features: impl Iterator<Item = f64>, label: u32) {
        for (index, value) in features.enumerate() {
            if index == self.features.len() {
                self.features.push(Vec::new());
            }
            self.features[index].push(value);
        }
        self.labels.push(label);
    }

    /// `None` if there are no examples.
    pub fn tree(&self, sorts: &[Sort]) -> Option<Tree> {
        let first = *self.labels.first()?;
        let labels: indexmap::IndexSet<u32> = self.labels.iter().copied().collect();
        let mut grower = Grower {
            examples: self,
            sorts,
            classes: self
                .labels
                .iter()
                .filter_map(|it| labels.get_index_of(it))
                .collect(),
            inside: Counts::new(labels.len()),
            outside: Counts::new(labels.len()),
        };
        let lists = self.features.iter().enumerate().map(|(feature, values)| {
            let mut members: Vec<u32> = (0..values.len() as u32).collect();
            members.sort_unstable_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
            Sorted { feature, members }
        });
        Some(grower.grow(lists.collect(), first, 0))
    }

    fn passes(&self, test: Test, member: u32) -> bool {
        let value = self.features[test.feature][member as usize];
        test.is_negated
            != match test.relation {
                Relation::Is(wanted) => value == wanted,
                Relation::AtMost { low, .. } => value <= low,
            }
    }
}

/// The examples in hand, in the order of one feature.
struct Sorted {
    feature: usize,
    members: Vec<u32>,
}

/// How many examples each class has.
struct Counts {
    each: Vec<f64>,
    total: f64,
    squares: f64,
}

impl Counts {
    fn new(classes: usize) -> Self {
        Self {
            each: vec![0.0; classes],
            total: 0.0,
            squares: 0.0,
        }
    }

    #[inline]
    fn change(&mut self, class: usize, by: f64) {
        self.squares += by * (2.0 * self.each[class] + by);
        self.each[class] += by;
        self.total += by;
    }

    /// Greater as Gini's impurity is smaller.
    fn purity(&self) -> f64 {
        self.squares / self.total
    }
}

struct Split {
    test: Test,
    /// Compared in order.
    merit: [f64; 2],
}

struct Grower<'a> {
    examples: &'a Examples,
    sorts: &'a [Sort],
    classes: Vec<usize>,
    inside: Counts,
    outside: Counts,
}

impl Grower<'_> {
    /// `label` is that of one of the examples.
    fn grow(&mut self, mut lists: Vec<Sorted>, mut label: u32, depth: usize) -> Tree {
        let (examples, mut arms) = (self.examples, Vec::new());
        let label_in = |lists: &[Sorted]| examples.labels[lists[0].members[0] as usize];
        loop {
            lists.retain(|it| self.varies(it));
            let is_mixed = |list: &&Sorted| {
                list.members
                    .iter()
                    .any(|&it| examples.labels[it as usize] != label)
            };
            let depth = depth + arms.len();
            let Some(test) = lists
                .first()
                .filter(is_mixed)
                .and_then(|_| self.best_split(&lists, depth))
            else {
                return Tree {
                    arms,
                    otherwise: label,
                };
            };
            let taken = lists.iter_mut().map(|list| Sorted {
                feature: list.feature,
                members: list
                    .members
                    .extract_if(.., |&mut it| examples.passes(test, it))
                    .collect(),
            });
            let taken: Vec<Sorted> = taken.collect();
            let inner_label = label_in(&taken);
            arms.push((test, self.grow(taken, inner_label, depth + 1)));
            label = label_in(&lists);
        }
    }

    fn varies(&self, list: &Sorted) -> bool {
        let value = |member: Option<&u32>| {
            member.map(|&it| self.examples.features[list.feature][it as usize])
        };
        value(list.members.first()) != value(list.members.last())
    }

    fn best_split(&mut self, lists: &[Sorted], depth: usize) -> Option<Test> {
        let mut best: Option<Split> = None;
        let all = &lists.first()?.members;
        all.iter()
            .for_each(|&it| self.outside.change(self.classes[it as usize], 1.0));
        for list in lists {
            self.each_split(list, |mut split| {
                if depth > DEEPEST_GREEDY_SPLIT {
                    split.merit.reverse();
                }
                if best.as_ref().is_none_or(|best| split.merit > best.merit) {
                    best = Some(split);
                }
            });
        }
        all.iter()
            .for_each(|&it| self.outside.change(self.classes[it as usize], -1.0));
        best.map(|it| it.test)
    }

    /// It finds every example outside, and leaves them so.
    fn each_split(&mut self, list: &Sorted, mut consider: impl FnMut(Split)) {
        let (feature, values) = (list.feature, &self.examples.features[list.feature]);
        let is_ordered = self.sorts[feature] == Sort::Real;
        let mut runs = list
            .members
            .chunk_by(|&a, &b| values[a as usize] == values[b as usize])
            .peekable();
        while let Some(run) = runs.next() {
            self.shift(run, 1.0);
            let low = values[run[0] as usize];
            let relation = match is_ordered {
                true => runs.peek().map(|next| Relation::AtMost {
                    low,
                    high: values[next[0] as usize],
                }),
                false => Some(Relation::Is(low)),
            };
            let (inside, outside) = (&self.inside, &self.outside);
            if let Some(relation) = relation {
                consider(Split {
                    test: Test {
                        feature,
                        relation,
                        is_negated: inside.total > outside.total,
                    },
                    merit: [
                        inside.purity() + outside.purity(),
                        inside.total.min(outside.total),
                    ],
                });
            }
            if !is_ordered {
                self.shift(run, -1.0);
            }
        }
        if is_ordered {
            self.shift(&list.members, -1.0);
        }
    }

    /// Moves examples inside, or with -1 back out.
    fn shift(&mut self, members: &[u32], by: f64) {
        for &member in members {
            self.inside.change(self.classes[member as usize], by);
            self.outside.change(self.classes[member as usize], -by);
        }
    }
}
