//! The tests that a clause might make, with what each costs to write and where each holds.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::bits::{Bits, Extent};
use crate::cases::{Case, Scope};
use crate::column::Code;
use crate::condition::{Atom, Literal, Quantity, Term, Test, limit_between};
use crate::tree::weighed_log;
use crate::vocabulary::{Parameter, Sort};

/// The most atoms of one predicate that are tried, over variables and over objects.
const MOST_LIFTED_ATOMS: usize = 4096;
const MOST_GROUND_ATOMS: usize = 128;
/// The most values of one quantity that are tested for.
const MOST_VALUES: usize = 256;
/// What naming an object adds to a test's cost. A clause without one carries over to new objects.
const OBJECT_BITS: f64 = 4.0;
/// What a numeric limit adds to a test's cost.
pub(crate) const LIMIT_BITS: f64 = 7.0;
/// The parts into which evenly spaced limits cut a number's range.
const QUANTILES: usize = 6;

#[derive(Clone)]
pub(crate) struct Feature {
    pub literal: Literal,
    pub bits: f64,
    pub extent: Extent,
}

impl Feature {
    /// A test and its negation.
    fn pair(test: Test, bits: f64, extent: Extent) -> [Feature; 2] {
        let denial = Feature {
            literal: Literal {
                test: test.clone(),
                holds: false,
            },
            bits,
            extent: extent.negated(),
        };
        [
            Feature {
                literal: Literal { test, holds: true },
                bits,
                extent,
            },
            denial,
        ]
    }
}

/// A numeric quantity, with its value in each case.
pub(crate) struct Scale {
    pub quantity: Quantity,
    pub values: Vec<f64>,
    /// The cases in which it is known, from its least value up.
    order: Vec<usize>,
}

/// Some cases, and all that a clause can see of them.
pub(crate) struct Sample<'a> {
    pub cases: Vec<Case<'a>>,
    pub scales: Vec<Scale>,
    /// The quantities whose values are symbols.
    pub symbolic: Vec<Quantity>,
    features: Vec<Feature>,
    test_bits: f64,
}

impl<'a> Sample<'a> {
    pub fn new(scope: Scope, cases: Vec<Case<'a>>) -> Sample<'a> {
        let mut sample = Sample {
            cases,
            scales: Vec::new(),
            symbolic: Vec::new(),
            features: Vec::new(),
            test_bits: 0.0,
        };
        let mut tests = Vec::new();
        for (quantity, sort) in quantities(scope) {
            match sort {
                Sort::Truth => tests.push(Test::is_true(quantity)),
                Sort::Symbol => sample.symbolic.push(quantity),
                Sort::Number => sample.scales.push(Scale::new(quantity, &sample.cases)),
            }
        }
        let unchanged = |leader: &Atom| {
            Test::Same(
                Quantity::After(leader.clone()),
                Quantity::Before(leader.clone()),
            )
        };
        tests.extend(scope.leaders.iter().map(unchanged));
        tests.extend(sample.symbol_tests());
        sample.add_features(tests);
        sample
    }

    pub fn everything(&self) -> Bits {
        Bits::of(self.cases.len(), |_| true)
    }

    /// The features that divide `within`. Limits on numbers go where they best part the `classes`.
    pub fn features(&self, within: &Bits, classes: &[usize]) -> Vec<Cow<'_, Feature>> {
        let divides = |feature: &&Feature| {
            feature.extent.yes.count_shared(within) > 0
                && feature.extent.no.count_shared(within) > 0
        };
        let mut features: Vec<_> = self
            .features
            .iter()
            .filter(divides)
            .map(Cow::Borrowed)
            .collect();
        for scale in &self.scales {
            for limit in scale.limits(within, classes) {
                let test = Test::Below(scale.quantity.clone(), limit);
                let below = |value: &f64| value.partial_cmp(&limit).map(|order| order.is_lt());
                let (bits, extent) = (
                    self.bits_of(&test) + LIMIT_BITS,
                    Extent::of(scale.values.iter().map(below)),
                );
                features.extend(Feature::pair(test, bits, extent).map(Cow::Owned));
            }
        }
        features
    }

    /// Whether every test is known in `case`.
    pub fn is_whole(&self, case: usize) -> bool {
        let is_known = |Feature { extent, .. }: &Feature| {
            extent.yes.contains(case) || extent.no.contains(case)
        };
        self.features.iter().all(is_known)
            && self.scales.iter().all(|scale| !scale.values[case].is_nan())
    }

    /// A key for each case that is shared by exactly the cases that no test can tell from it.
    pub fn likeness(&self, case: usize) -> Vec<u64> {
        let truths = self
            .features
            .iter()
            .map(|feature| u64::from(feature.extent.yes.contains(case)));
        truths
            .chain(self.scales.iter().map(|scale| scale.values[case].to_bits()))
            .collect()
    }

    fn symbol_tests(&self) -> Vec<Test> {
        let mut tests = Vec::new();
        for (index, quantity) in self.symbolic.iter().enumerate() {
            let comparable = self.symbolic[..index]
                .iter()
                .filter(|other| !names_an_object(other));
            tests.extend(comparable.map(|other| Test::Same(other.clone(), quantity.clone())));
            let values = self
                .cases
                .iter()
                .map(|case| case.read(quantity))
                .filter(|value| !value.is_nan());
            let codes: BTreeSet<Code> = values.map(|value| value as Code).collect();
            let is = |code| Test::Same(quantity.clone(), Quantity::constant(code));
            tests.extend(codes.into_iter().take(MOST_VALUES).map(is));
        }
        tests
    }

    /// Of tests that agree in every case, only the first and cheapest is kept.
    fn add_features(&mut self, mut tests: Vec<Test>) {
        tests.sort_by_key(Test::names_an_object);
        let mut seen = FxHashSet::default();
        let mut kept = Vec::new();
        for test in tests {
            let extent = Extent::of(
                self.cases
                    .iter()
                    .map(|case| test.truth(&|quantity| case.read(quantity))),
            );
            if extent.is_divided() && seen.insert(extent.clone()) {
                seen.insert(extent.negated());
                kept.push((test, extent));
            }
        }
        self.test_bits = literal_bits(kept.len() + self.scales.len());
        for (test, extent) in kept {
            let bits = self.bits_of(&test);
            self.features.extend(Feature::pair(test, bits, extent));
        }
    }

    fn bits_of(&self, test: &Test) -> f64 {
        self.test_bits
            + if test.names_an_object() {
                OBJECT_BITS
            } else {
                0.0
            }
    }
}

/// The cost of picking one of `tests`, saying whether it is denied, and whether another follows.
pub(crate) fn literal_bits(tests: usize) -> f64 {
    (tests.max(1) as f64).log2() + 2.0
}

fn names_an_object(quantity: &Quantity) -> bool {
    quantity.atom().is_some_and(Atom::names_an_object)
}

/// Everything in `scope` that has a value. The fluent's own value is first.
fn quantities(scope: Scope) -> Vec<(Quantity, Sort)> {
    let vocabulary = scope.vocabulary;
    let variables = scope.variables();
    let mut atoms = Vec::new();
    for (index, predicate) in vocabulary.predicates.iter().enumerate() {
        let lifted = tuples(&variables, predicate.arity);
        atoms.extend(lifted.into_iter().map(|terms| Atom {
            predicate: index,
            terms,
        }));
    }
    for predicate in vocabulary
        .predicates
        .iter()
        .filter(|predicate| predicate.arity > 0)
    {
        if predicate.fluents.len() <= MOST_GROUND_ATOMS {
            atoms.extend(
                predicate
                    .fluents
                    .clone()
                    .map(|fluent| Atom::ground(vocabulary, fluent)),
            );
        }
    }
    atoms.retain(|atom| *atom != scope.slot.0);

    let sort_of = |atom: &Atom| vocabulary.predicates[atom.predicate].sort;
    let mut all = vec![(
        Quantity::Before(scope.slot.0.clone()),
        sort_of(&scope.slot.0),
    )];
    let reals = vocabulary.schemas[scope.schema].positions(Parameter::Real);
    all.extend(reals.map(|position| (Quantity::Real(position), Sort::Number)));
    all.extend(
        variables
            .iter()
            .map(|&term| (Quantity::Term(term), Sort::Symbol)),
    );
    all.extend(
        atoms
            .iter()
            .map(|atom| (Quantity::Before(atom.clone()), sort_of(atom))),
    );
    all.extend(
        scope
            .leaders
            .iter()
            .map(|atom| (Quantity::After(atom.clone()), sort_of(atom))),
    );
    all
}

fn tuples(terms: &[Term], length: usize) -> Vec<Vec<Term>> {
    let mut tuples = vec![Vec::new()];
    for _ in 0..length {
        let longer = tuples
            .iter()
            .flat_map(|tuple: &Vec<Term>| terms.iter().map(|&term| [&tuple[..], &[term]].concat()));
        tuples = longer.take(MOST_LIFTED_ATOMS).collect();
    }
    tuples
}

impl Scale {
    fn new(quantity: Quantity, cases: &[Case]) -> Scale {
        let values: Vec<f64> = cases.iter().map(|case| case.read(&quantity)).collect();
        let mut order: Vec<usize> = (0..cases.len())
            .filter(|&case| !values[case].is_nan())
            .collect();
        order.sort_by(|&left, &right| values[left].total_cmp(&values[right]));
        Scale {
            quantity,
            values,
            order,
        }
    }

    /// Limits at both ends of each class, at even spacings, and where the classes part best.
    fn limits(&self, within: &Bits, classes: &[usize]) -> Vec<f64> {
        let order: Vec<usize> = self
            .order
            .iter()
            .copied()
            .filter(|&case| within.contains(case))
            .collect();
        let values: Vec<f64> = order.iter().map(|&case| self.values[case]).collect();
        let classes: Vec<usize> = order.iter().map(|&case| classes[case]).collect();
        let start_of = |at: usize| values.partition_point(|&value| value < values[at]);
        let end_of = |at: usize| values.partition_point(|&value| value <= values[at]);

        let mut cuts: BTreeSet<usize> = best_cut(&values, &classes).into_iter().collect();
        for class in classes.iter().collect::<BTreeSet<_>>() {
            cuts.extend(
                classes
                    .iter()
                    .position(|other| other == class)
                    .map(start_of),
            );
            cuts.extend(classes.iter().rposition(|other| other == class).map(end_of));
        }
        if !values.is_empty() {
            cuts.extend((1..QUANTILES).map(|part| start_of(values.len() * part / QUANTILES)));
        }
        cuts.retain(|cut| (1..values.len()).contains(cut));
        cuts.into_iter()
            .map(|cut| limit_between(values[cut - 1], values[cut]))
            .collect()
    }
}

/// The place in the sorted `values` that leaves the least entropy in the `classes` on its two sides.
fn best_cut(values: &[f64], classes: &[usize]) -> Option<usize> {
    let mut below = vec![0; classes.iter().max()? + 1];
    let mut above = below.clone();
    classes.iter().for_each(|&class| above[class] += 1);
    let mut order: f64 = above.iter().copied().map(weighed_log).sum();
    let mut best = (f64::INFINITY, None);
    for cut in 1..values.len() {
        let class = classes[cut - 1];
        order -= weighed_log(below[class]) + weighed_log(above[class]);
        below[class] += 1;
        above[class] -= 1;
        order += weighed_log(below[class]) + weighed_log(above[class]);
        let entropy = weighed_log(cut) + weighed_log(values.len() - cut) - order;
        if values[cut - 1] < values[cut] && entropy < best.0 {
            best = (entropy, Some(cut));
        }
    }
    best.1
}
